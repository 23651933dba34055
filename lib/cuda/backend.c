/* The backend table, and the order of work: streams and events. */
#include "cuda/device.h"

/* The legacy stream counts as capturing while one that it would wait for is. */
static bool is_capturing(cudaStream_t stream) {
    enum cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    const cudaError_t result = cudaStreamIsCapturing(stream, &status);
    if (result != cudaSuccess)
        (void)cudaGetLastError();
    return result == cudaErrorStreamCaptureImplicit || status != cudaStreamCaptureStatusNone;
}

static ms_status enter(ms_device *device, bool *capturing, ms_error *error) {
    const ms_cuda *cuda = ms_cuda_of(device);
    MS_TRY(ms_cuda_check((cudaError_t)cuda->push_context(cuda->context), "select the GPU", error));
    *capturing = is_capturing(device->stream);
    return MS_OK;
}

static void leave(ms_device *device) {
    CUcontext popped = NULL;
    (void)ms_cuda_of(device)->pop_context(&popped);
}

/* An event cannot cross the edge of a capture, so there the caller keeps the order. */
static ms_status order(const ms_cuda *cuda, cudaStream_t earlier, cudaStream_t later,
                       ms_error *error) {
    if (earlier == later || is_capturing(earlier) || is_capturing(later))
        return MS_OK;
    MS_TRY(ms_cuda_check(cudaEventRecord(cuda->handover, earlier), "order two streams", error));
    return ms_cuda_check(cudaStreamWaitEvent(later, cuda->handover, 0), "order two streams", error);
}

static ms_status set_stream(ms_device *device, void *stream, ms_error *error) {
    const ms_cuda *cuda = ms_cuda_of(device);
    cudaStream_t next = stream ? stream : cuda->own_stream;
    MS_TRY(order(cuda, device->stream, next, error));
    device->stream = next;
    return MS_OK;
}

static ms_status follow_stream(ms_device *device, void *stream, ms_error *error) {
    return order(ms_cuda_of(device), stream, device->stream, error);
}

static ms_status join(ms_device *device, ms_lane lane, ms_error *error) {
    const ms_cuda *cuda = ms_cuda_of(device);
    const ms_lane other = lane == MS_LANE_COPY ? MS_LANE_WORK : MS_LANE_COPY;
    return order(cuda, ms_cuda_stream(cuda, other), ms_cuda_stream(cuda, lane), error);
}

static ms_status wait(ms_device *device, ms_error *error) {
    ms_cuda *cuda = ms_cuda_of(device);
    if (cuda->copy_stream_busy)
        MS_TRY(ms_cuda_check(cudaStreamSynchronize(cuda->copy_stream), "finish a copy", error));
    cuda->copy_stream_busy = false;
    return ms_cuda_check(cudaStreamSynchronize(device->stream), "finish its work", error);
}

static void *create_mark(void *cuda) {
    (void)cuda;
    cudaEvent_t event = NULL;
    return ms_cuda_check(cudaEventCreate(&event), "time", NULL) == MS_OK ? event : NULL;
}

static void destroy_mark(void *cuda, void *mark) {
    (void)cuda;
    (void)cudaEventDestroy(mark);
}

static void record_mark(void *cuda, void *mark, ms_lane lane) {
    (void)ms_cuda_check(cudaEventRecord(mark, ms_cuda_stream(cuda, lane)), "time", NULL);
}

static bool elapsed(void *cuda, void *from, void *to, double *seconds) {
    (void)cuda;
    float milliseconds = 0;
    if (ms_cuda_check(cudaEventElapsedTime(&milliseconds, from, to), "time", NULL) != MS_OK)
        return false;
    *seconds = 1e-3 * milliseconds;
    return true;
}

ms_device_clock ms_cuda_clock(ms_cuda *cuda) {
    return (ms_device_clock){create_mark, destroy_mark, record_mark, elapsed, cuda};
}

const ms_backend ms_cuda_backend = {
    .name = "cuda",
    .close = ms_cuda_close,
    .enter = enter,
    .leave = leave,
    .set_stream = set_stream,
    .follow_stream = follow_stream,
    .join = join,
    .wait = wait,
    .allocate = ms_cuda_allocate,
    .release = ms_cuda_release,
    .page_lock = ms_cuda_page_lock,
    .page_unlock = ms_cuda_page_unlock,
    .copy = ms_cuda_copy,
    .size_workspace = ms_cuda_size_workspace,
    .run = ms_cuda_run,
};
