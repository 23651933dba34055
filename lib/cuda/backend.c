/* The backend table, and the order of work: streams and events. */
#include "cuda/cuda.h"
#include "cuda/device.h"

/* The legacy stream counts as capturing while one that it would wait for is. */
static bool is_capturing(cudaStream_t stream) {
    enum cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    const cudaError_t result = cudaStreamIsCapturing(stream, &status);
    if (result != cudaSuccess)
        (void)cudaGetLastError();
    return result == cudaErrorStreamCaptureImplicit || status != cudaStreamCaptureStatusNone;
}

/* The per-thread stream is another one on each thread, so there every call hands over to the
 * next. */
static ms_status enter(ms_device *device, bool *capturing, ms_error *error) {
    ms_cuda *cuda = ms_cuda_of(device);
    MS_TRY(ms_cuda_borrow_thread(cuda, &cuda->capture_mode, error));
    *capturing = is_capturing(device->stream);
    if (device->stream != cudaStreamPerThread || *capturing)
        return MS_OK;
    const cudaError_t result = cudaStreamWaitEvent(cudaStreamPerThread, cuda->handover, 0);
    if (result != cudaSuccess)
        ms_cuda_return_thread(cuda, cuda->capture_mode);
    return ms_cuda_check(result, "order two streams", error);
}

static void leave(ms_device *device) {
    ms_cuda *cuda = ms_cuda_of(device);
    if (device->stream == cudaStreamPerThread && !is_capturing(cudaStreamPerThread))
        (void)ms_cuda_check(cudaEventRecord(cuda->handover, cudaStreamPerThread), "record", NULL);
    ms_cuda_return_thread(cuda, cuda->capture_mode);
}

static ms_status hand_over(const ms_cuda *cuda, cudaStream_t earlier, cudaStream_t later,
                           ms_error *error) {
    MS_TRY(ms_cuda_check(cudaEventRecord(cuda->handover, earlier), "order two streams", error));
    return ms_cuda_check(cudaStreamWaitEvent(later, cuda->handover, 0), "order two streams", error);
}

/* An event cannot cross the edge of a capture, so there the caller keeps the order. */
static ms_status order(const ms_cuda *cuda, cudaStream_t earlier, cudaStream_t later,
                       ms_error *error) {
    if (earlier == later || is_capturing(earlier) || is_capturing(later))
        return MS_OK;
    return hand_over(cuda, earlier, later, error);
}

/* A stream of another GPU could wait for ours, but never hand back. Before CUDA 12.8, neither the
 * runtime nor the driver tells whose it is. */
static ms_status check_stream(const ms_device *device, cudaStream_t stream, ms_error *error) {
    int ordinal = device->info.device;
#if CUDART_VERSION >= 12080
    const cudaError_t result = cudaStreamGetDevice(stream, &ordinal);
#else
    const cudaError_t result = cudaStreamGetFlags(stream, &(unsigned){0});
#endif
    if (ms_cuda_check(result, "use the stream", error) != MS_OK &&
        result != cudaErrorCallRequiresNewerDriver)
        return MS_ERROR_DEVICE;
    if (ordinal != device->info.device)
        return ms_fail(error, MS_ERROR_ARGUMENT,
                       "the stream is on GPU %d, but the context is on GPU %d", ordinal,
                       device->info.device);
    return MS_OK;
}

/* A stream that is capturing cannot wait for the earlier work, so the host does. */
static ms_status set_stream(ms_device *device, void *stream, ms_error *error) {
    const ms_cuda *cuda = ms_cuda_of(device);
    cudaStream_t next = stream ? stream : cuda->own_stream;
    if (!is_capturing(next))
        MS_TRY(check_stream(device, next, error));
    else if (!is_capturing(device->stream))
        MS_TRY(ms_cuda_check(cudaStreamSynchronize(device->stream), "finish its work", error));
    MS_TRY(order(cuda, device->stream, next, error));
    device->stream = next;
    return MS_OK;
}

static ms_status check_orderable(const ms_device *device, cudaStream_t stream, ms_error *error) {
    return is_capturing(stream) || is_capturing(device->stream) ? ms_fail_capturing(error) : MS_OK;
}

/* The per-thread stream that is meant may be another thread's; the legacy one waits for them
 * all. */
static ms_status follow_stream(ms_device *device, void *stream, ms_error *error) {
    cudaStream_t earlier = stream == cudaStreamPerThread ? cudaStreamLegacy : stream;
    MS_TRY(check_orderable(device, earlier, error));
    return hand_over(ms_cuda_of(device), earlier, device->stream, error);
}

static ms_status lead_stream(ms_device *device, void *stream, void *fence, ms_error *error) {
    MS_TRY(check_orderable(device, stream, error));
    return fence ? ms_cuda_check(cudaStreamWaitEvent(stream, fence, 0), "order two streams", error)
                 : hand_over(ms_cuda_of(device), device->stream, stream, error);
}

static ms_status set_fence(ms_device *device, void **fence, ms_error *error) {
    if (!*fence)
        MS_TRY(ms_cuda_check(cudaEventCreateWithFlags((cudaEvent_t *)fence, cudaEventDisableTiming),
                             "make an event", error));
    return ms_cuda_check(cudaEventRecord(*fence, device->stream), "record an event", error);
}

static void drop_fence(ms_device *device, void *fence) {
    (void)device;
    (void)ms_cuda_check(cudaEventDestroy(fence), "destroy an event", NULL);
}

static ms_status join(ms_device *device, ms_stream_role role, ms_error *error) {
    const ms_cuda *cuda = ms_cuda_of(device);
    const ms_stream_role other = role == MS_STREAM_COPY ? MS_STREAM_WORK : MS_STREAM_COPY;
    return order(cuda, ms_cuda_stream(cuda, other), ms_cuda_stream(cuda, role), error);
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
    (void)ms_cuda_check(cudaEventDestroy(mark), "time", NULL);
}

static void record_mark(void *cuda, void *mark, ms_stream_role role) {
    (void)ms_cuda_check(cudaEventRecord(mark, ms_cuda_stream(cuda, role)), "time", NULL);
}

static bool elapsed(void *cuda, void *from, void *to, double *seconds) {
    (void)cuda;
    float milliseconds = 0;
    if (ms_cuda_check(cudaEventElapsedTime(&milliseconds, from, to), "time", NULL) != MS_OK)
        return false;
    *seconds = 1e-3 * milliseconds;
    return true;
}

static const ms_backend backend = {
    .name = "cuda",
    .close = ms_cuda_close,
    .enter = enter,
    .leave = leave,
    .set_stream = set_stream,
    .follow_stream = follow_stream,
    .lead_stream = lead_stream,
    .set_fence = set_fence,
    .drop_fence = drop_fence,
    .join = join,
    .wait = wait,
    .free_bytes = ms_cuda_free_bytes,
    .allocate = ms_cuda_allocate,
    .release = ms_cuda_release,
    .page_lock = ms_cuda_page_lock,
    .page_unlock = ms_cuda_page_unlock,
    .copy = ms_cuda_copy,
    .upload = ms_cuda_upload,
    .size_workspace = ms_cuda_size_workspace,
    .run = ms_cuda_run,
};

ms_status ms_cuda_open(int ordinal, ms_device **device, ms_error *error) {
    MS_TRY(ms_cuda_open_device(ordinal, device, error));
    (*device)->backend = &backend;
    (*device)->clock =
        (ms_device_clock){create_mark, destroy_mark, record_mark, elapsed, ms_cuda_of(*device)};
    return MS_OK;
}
