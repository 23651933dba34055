/* Device memory, page-locked host memory, and copies between them. */
#include "cuda/device.h"

/* The largest pitch that a two-dimensional copy takes. */
#define MOST_PITCH_BYTES INT32_MAX

int64_t ms_cuda_free_bytes(ms_device *device) {
    size_t free_bytes = 0, total_bytes = 0;
    return ms_cuda_check(cudaMemGetInfo(&free_bytes, &total_bytes), "ask", NULL) == MS_OK
               ? (int64_t)free_bytes
               : device->free_bytes;
}

void *ms_cuda_allocate(ms_device *device, int64_t bytes) {
    void *memory = NULL;
    const cudaError_t result =
        cudaMallocFromPoolAsync(&memory, (size_t)bytes, ms_cuda_of(device)->pool, device->stream);
    return ms_cuda_check(result, "allocate", NULL) == MS_OK ? memory : NULL;
}

void ms_cuda_release(ms_device *device, void *memory, int64_t bytes) {
    (void)bytes;
    (void)ms_cuda_check(cudaFreeAsync(memory, device->stream), "free", NULL);
}

void *ms_cuda_page_lock(ms_device *device, void *memory, int64_t bytes) {
    void *mapping = NULL;
    if (ms_cuda_check(cudaHostRegister(memory, (size_t)bytes, cudaHostRegisterMapped), "lock",
                      NULL) != MS_OK)
        return NULL;
    if (ms_cuda_check(cudaHostGetDevicePointer(&mapping, memory, 0), "map", NULL) == MS_OK)
        return mapping;
    ms_cuda_page_unlock(device, memory);
    return NULL;
}

void ms_cuda_page_unlock(ms_device *device, void *memory) {
    (void)device;
    (void)ms_cuda_check(cudaHostUnregister(memory), "unlock", NULL);
}

static cudaError_t enqueue(const ms_copy *copy, cudaStream_t stream) {
    const size_t row_bytes = (size_t)copy->row_bytes, rows = (size_t)copy->rows;
    if (rows == 1 || (copy->to_pitch == copy->row_bytes && copy->from_pitch == copy->row_bytes))
        return cudaMemcpyAsync(copy->to, copy->from, rows * row_bytes, cudaMemcpyDefault, stream);
    if (ms_max(copy->to_pitch, copy->from_pitch) <= MOST_PITCH_BYTES)
        return cudaMemcpy2DAsync(copy->to, (size_t)copy->to_pitch, copy->from,
                                 (size_t)copy->from_pitch, row_bytes, rows, cudaMemcpyDefault,
                                 stream);
    cudaError_t result = cudaSuccess;
    for (int64_t row = 0; row < copy->rows && result == cudaSuccess; row++)
        result = cudaMemcpyAsync((char *)copy->to + row * copy->to_pitch,
                                 (const char *)copy->from + row * copy->from_pitch, row_bytes,
                                 cudaMemcpyDefault, stream);
    return result;
}

static bool is_pageable(const void *memory) {
    struct cudaPointerAttributes attributes;
    return ms_cuda_check(cudaPointerGetAttributes(&attributes, memory), "ask", NULL) == MS_OK &&
           attributes.type == cudaMemoryTypeUnregistered;
}

ms_status ms_cuda_copy(ms_device *device, const ms_copy *copy, ms_error *error) {
    ms_cuda *cuda = ms_cuda_of(device);
    cudaStream_t stream = ms_cuda_stream(cuda, copy->role);
    cuda->copy_stream_busy |= copy->role == MS_STREAM_COPY;
    MS_TRY(ms_cuda_check(enqueue(copy, stream), "copy", error));
    /* The driver has read the source by now only if it had to stage it. */
    if (copy->direction == MS_COPY_TO_DEVICE &&
        (is_pageable(copy->from) ? cuda->reads_pageable : copy->role == MS_STREAM_WORK))
        return ms_cuda_check(cudaStreamSynchronize(stream), "copy", error);
    return MS_OK;
}

/* The copy stream may be waiting for a long kernel, and waiting for a stream would spin. */
static cudaError_t upload(const ms_cuda *cuda, const ms_copy *copies, int count) {
    cudaEvent_t done = NULL;
    cudaError_t result =
        cudaEventCreateWithFlags(&done, cudaEventBlockingSync | cudaEventDisableTiming);
    if (result != cudaSuccess)
        return result;
    for (int k = 0; k < count && result == cudaSuccess; k++)
        result = enqueue(&copies[k], cuda->copy_stream);
    if (result == cudaSuccess)
        result = cudaEventRecord(done, cuda->copy_stream);
    if (result == cudaSuccess)
        result = cudaEventSynchronize(done);
    else /* no copy may outlive the call */
        (void)cudaStreamSynchronize(cuda->copy_stream);
    (void)cudaEventDestroy(done);
    return result;
}

ms_status ms_cuda_upload(ms_device *device, const ms_copy *copies, int count, ms_error *error) {
    const ms_cuda *cuda = ms_cuda_of(device);
    enum cudaStreamCaptureMode mode;
    MS_TRY(ms_cuda_borrow_thread(cuda, &mode, error));
    const ms_status status = ms_cuda_check(upload(cuda, copies, count), "copy", error);
    ms_cuda_return_thread(cuda, mode);
    return status;
}
