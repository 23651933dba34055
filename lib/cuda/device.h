/* The inside of the CUDA backend. */
#pragma once

#include "base/error.h"
#include "cuda/cuda.h"
#include "cuda/handles.h"
#include "kernels/launch.h"

#include <cudaTypedefs.h>

typedef struct {
    ms_device device;
    int shared_bytes;
    int reads_pageable; /* the GPU uses the host's page tables, so copies need no staging */

    /* Calls push the device's primary context and pop it again. cudaSetDevice would not do: putting
     * the caller's device back would start CUDA there. */
    CUcontext context;
    unsigned long long context_id;
    PFN_cuCtxPushCurrent_v4000 push_context;
    PFN_cuCtxPopCurrent_v4000 pop_context;
    enum cudaStreamCaptureMode capture_mode; /* the calling thread's, to be put back */

    cudaStream_t own_stream, copy_stream;
    cudaEvent_t handover; /* from one stream to another */
    bool copy_stream_busy;
    cudaMemPool_t pool;
    void *mapped_results; /* page-locked: the fault and the scalar result */

    ms_handles *handles; /* of cuBLAS and cuSPARSE */
} ms_cuda;

static inline ms_cuda *ms_cuda_of(ms_device *device) {
    return (ms_cuda *)device;
}

static inline ms_gpu ms_cuda_gpu(const ms_cuda *cuda, void *workspace) {
    return (ms_gpu){cuda->device.stream, cuda->device.info.processors,
                    cuda->shared_bytes - MS_STATIC_SHARED_BYTES, workspace};
}

static inline cudaStream_t ms_cuda_stream(const ms_cuda *cuda, ms_stream_role role) {
    return role == MS_STREAM_COPY ? cuda->copy_stream : cuda->device.stream;
}

/* Turns a result into a status. `doing` finishes "CUDA failed to". */
ms_status ms_cuda_check(cudaError_t result, const char *doing, ms_error *error);

/* Between these two the calling thread works on our GPU, whatever it was doing. The second follows
 * only if the first succeeded, and puts back the thread's `mode`. */
ms_status ms_cuda_borrow_thread(const ms_cuda *cuda, enum cudaStreamCaptureMode *mode,
                                ms_error *error);
void ms_cuda_return_thread(const ms_cuda *cuda, enum cudaStreamCaptureMode mode);

/* ms_cuda_open, but for the backend table and the clock. */
ms_status ms_cuda_open_device(int ordinal, ms_device **device, ms_error *error);

/* Parts of the backend table. */
void ms_cuda_close(ms_device *device);
int64_t ms_cuda_free_bytes(ms_device *device);
void *ms_cuda_allocate(ms_device *device, int64_t bytes);
void ms_cuda_release(ms_device *device, void *memory, int64_t bytes);
void *ms_cuda_page_lock(ms_device *device, void *memory, int64_t bytes);
void ms_cuda_page_unlock(ms_device *device, void *memory);
ms_status ms_cuda_copy(ms_device *device, const ms_copy *copy, ms_error *error);
ms_status ms_cuda_upload(ms_device *device, const ms_copy *copies, int count, ms_error *error);
ms_status ms_cuda_size_workspace(ms_device *device, ms_job *job, ms_error *error);
ms_status ms_cuda_run(ms_device *device, const ms_job *job, ms_error *error);
