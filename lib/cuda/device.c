/* Finding, opening and closing a GPU. */
#include "cuda/device.h"

#include <stdio.h>
#include <stdlib.h>

enum { LOWEST_CAPABILITY = 75 };

typedef struct {
    ms_fault fault;
    int64_t scalar;
} mapped_results;

static bool has_driver(void) {
    int version = 0;
    return cudaDriverGetVersion(&version) == cudaSuccess && version > 0;
}

static const char *explain(cudaError_t result) {
    switch (result) {
    case cudaErrorInsufficientDriver:
        return !has_driver() ? "there is no NVIDIA driver"
               : CUDART_VERSION < 13000
                   ? "the NVIDIA driver is too old for CUDA 12: install version 525 or later"
                   : "the NVIDIA driver is too old for CUDA 13: install version 580 or later, or "
                     "build matslice with CUDA 12";
    case cudaErrorInitializationError:
        return "initialization error; if this process was forked after CUDA had started, spawn it "
               "instead";
    default: return cudaGetErrorString(result);
    }
}

ms_status ms_cuda_check(cudaError_t result, const char *doing, ms_error *error) {
    if (result == cudaSuccess)
        return MS_OK;
    (void)cudaGetLastError(); /* so that it does not come up again */
    return ms_fail(error, result == cudaErrorMemoryAllocation ? MS_ERROR_MEMORY : MS_ERROR_DEVICE,
                   "CUDA failed to %s: %s", doing, explain(result));
}

/* Machine code runs on later GPUs of its own major version, and the last one's PTX on all. */
bool ms_cuda_kernels_run_on(const char *archs, int capability) {
    for (const char *comma = NULL;; archs = comma + 1) {
        const long arch = strtol(archs, NULL, 10);
        comma = strchr(archs, ',');
        if (!comma || (arch <= capability && arch / 10 == capability / 10))
            return arch <= capability;
    }
}

static ms_status check_kernels(int ordinal, ms_error *error) {
    int major = 0, minor = 0;
    cudaError_t result = cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, ordinal);
    if (result == cudaSuccess)
        result = cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, ordinal);
    MS_TRY(ms_cuda_check(result, "describe a GPU", error));
    const int capability = 10 * major + minor;
    if (ms_cuda_kernels_run_on(MS_GPU_ARCHS, capability))
        return MS_OK;
    if (capability < LOWEST_CAPABILITY)
        return ms_fail(error, MS_ERROR_DEVICE,
                       "GPU %d has compute capability %d.%d, but matslice needs 7.5 or later",
                       ordinal, major, minor);
    return ms_fail(
        error, MS_ERROR_DEVICE,
        "GPU %d has compute capability %d.%d, but this build has kernels for " MS_GPU_ARCHS
        ": build it with -Dgpu_archs=%d",
        ordinal, major, minor, capability);
}

ms_status ms_cuda_count(int *count, ms_error *error) {
    int seen = 0;
    const cudaError_t result = cudaGetDeviceCount(&seen);
    *count = 0;
    if (ms_cuda_check(result, "count", NULL) != MS_OK)
        return result == cudaErrorNoDevice || result == cudaErrorStubLibrary || !has_driver()
                   ? MS_OK
                   : ms_fail(error, MS_ERROR_DEVICE, "%s", explain(result));
    ms_status status = MS_OK;
    for (int ordinal = 0; ordinal < seen && *count == 0; ordinal++)
        if ((status = check_kernels(ordinal, error)) == MS_OK)
            *count = seen;
    return status;
}

static ms_status check_ordinal(int ordinal, ms_error *error) {
    int count = 0;
    const cudaError_t result = cudaGetDeviceCount(&count);
    if (ms_cuda_check(result, "count", NULL) != MS_OK)
        return ms_fail(error, MS_ERROR_DEVICE, "no GPU can be used: %s", explain(result));
    if (ordinal < 0 || ordinal >= count)
        return ms_fail(error, MS_ERROR_DEVICE, "there is no GPU %d: CUDA sees %d, counted from 0",
                       ordinal, count);
    return MS_OK;
}

ms_status ms_cuda_describe(int ordinal, ms_device_info *info, ms_error *error) {
    MS_TRY(check_ordinal(ordinal, error));
    struct cudaDeviceProp properties;
    int clock_khz = 0;
    MS_TRY(ms_cuda_check(cudaGetDeviceProperties(&properties, ordinal), "describe a GPU", error));
    MS_TRY(ms_cuda_check(cudaDeviceGetAttribute(&clock_khz, cudaDevAttrMemoryClockRate, ordinal),
                         "describe a GPU", error));
    /* Memory transfers on both edges of its clock. */
    *info =
        (ms_device_info){.size = sizeof *info,
                         .backend = MS_BACKEND_CUDA,
                         .device = ordinal,
                         .processors = properties.multiProcessorCount,
                         .memory_bytes = (int64_t)properties.totalGlobalMem,
                         .bus_width_bits = properties.memoryBusWidth,
                         .peak_bytes_per_second = 2e3 * clock_khz * properties.memoryBusWidth / 8};
    (void)snprintf(info->name, sizeof info->name, "%s", properties.name);
    return MS_OK;
}

/* `function` is the address of a function pointer. */
static ms_status find_in_driver(const char *name, void *function, ms_error *error) {
#if CUDART_VERSION >= 12050
    enum { INTERFACE_VERSION = 12000 };
    const cudaError_t result = cudaGetDriverEntryPointByVersion(name, function, INTERFACE_VERSION,
                                                                cudaEnableDefault, NULL);
#else
    const cudaError_t result = cudaGetDriverEntryPoint(name, function, cudaEnableDefault, NULL);
#endif
    return ms_cuda_check(result, "find a function of its driver", error);
}

/* The primary context is never released, just as the runtime keeps it: starting it is slow, and
 * others in the process share it. */
static ms_status retain_context(ms_cuda *cuda, int ordinal, ms_error *error) {
    PFN_cuDeviceGet_v2000 get_device = NULL;
    PFN_cuDevicePrimaryCtxRetain_v7000 retain = NULL;
    PFN_cuCtxGetId_v12000 get_id = NULL;
    MS_TRY(find_in_driver("cuCtxGetId", &get_id, error));
    MS_TRY(find_in_driver("cuDeviceGet", &get_device, error));
    MS_TRY(find_in_driver("cuDevicePrimaryCtxRetain", &retain, error));
    MS_TRY(find_in_driver("cuCtxPushCurrent", &cuda->push_context, error));
    MS_TRY(find_in_driver("cuCtxPopCurrent", &cuda->pop_context, error));
    CUdevice device = 0;
    CUresult result = get_device(&device, ordinal);
    if (result == CUDA_SUCCESS)
        result = retain(&cuda->context, device);
    if (result == CUDA_SUCCESS)
        result = get_id(cuda->context, &cuda->context_id);
    /* The runtime numbers its errors as the driver does. */
    return ms_cuda_check((cudaError_t)result, "start", error);
}

/* While any stream captures, CUDA by default lets no thread wait or allocate, and spoils the
 * capture of whoever tries. But our work is none of that capture's business, and an object may
 * begin or end just then. */
ms_status ms_cuda_borrow_thread(const ms_cuda *cuda, enum cudaStreamCaptureMode *mode,
                                ms_error *error) {
    MS_TRY(ms_cuda_check((cudaError_t)cuda->push_context(cuda->context), "select the GPU", error));
    *mode = cudaStreamCaptureModeRelaxed;
    (void)cudaThreadExchangeStreamCaptureMode(mode);
    return MS_OK;
}

void ms_cuda_return_thread(const ms_cuda *cuda, enum cudaStreamCaptureMode mode) {
    CUcontext popped = NULL;
    (void)cudaThreadExchangeStreamCaptureMode(&mode);
    (void)cuda->pop_context(&popped);
}

/* The memory manager pools what it releases, so the driver's pool keeps its threshold of zero and
 * retains nothing beyond the budget. */
static cudaError_t create_resources(ms_cuda *cuda, int ordinal) {
    const struct cudaMemPoolProps pool = {
        .allocType = cudaMemAllocationTypePinned,
        .location = {.type = cudaMemLocationTypeDevice, .id = ordinal}};
    size_t free_bytes = 0, total_bytes = 0;
    if (!(cuda->handles = ms_handles_take(cuda->context_id)))
        return cudaErrorMemoryAllocation;
    cudaError_t result = cudaStreamCreateWithFlags(&cuda->own_stream, cudaStreamNonBlocking);
    if (result == cudaSuccess)
        result = cudaStreamCreateWithFlags(&cuda->copy_stream, cudaStreamNonBlocking);
    if (result == cudaSuccess)
        result = cudaEventCreateWithFlags(&cuda->handover, cudaEventDisableTiming);
    if (result == cudaSuccess)
        result = cudaMemPoolCreate(&cuda->pool, &pool);
    if (result == cudaSuccess)
        result = cudaHostAlloc(&cuda->mapped_results, sizeof(mapped_results), cudaHostAllocMapped);
    if (result == cudaSuccess)
        result = cudaDeviceGetAttribute(&cuda->shared_bytes,
                                        cudaDevAttrMaxSharedMemoryPerBlockOptin, ordinal);
    if (result == cudaSuccess)
        result = cudaDeviceGetAttribute(&cuda->reads_pageable,
                                        cudaDevAttrPageableMemoryAccessUsesHostPageTables, ordinal);
    if (result == cudaSuccess)
        result = cudaMemGetInfo(&free_bytes, &total_bytes);
    cuda->device.free_bytes = (int64_t)free_bytes;
    return result;
}

ms_status ms_cuda_open_device(int ordinal, ms_device **device, ms_error *error) {
    ms_cuda opened = {0};
    MS_TRY(ms_cuda_describe(ordinal, &opened.device.info, error));
    MS_TRY(check_kernels(ordinal, error));
    MS_TRY(retain_context(&opened, ordinal, error));
    MS_TRY(ms_cuda_borrow_thread(&opened, &opened.capture_mode, error));
    ms_cuda *cuda = malloc(sizeof *cuda);
    cudaError_t result = cudaErrorMemoryAllocation;
    if (cuda) {
        *cuda = opened;
        result = create_resources(cuda, ordinal);
    }
    ms_cuda_return_thread(&opened, opened.capture_mode);
    if (result != cudaSuccess) {
        if (cuda)
            ms_cuda_close(&cuda->device);
        return ms_cuda_check(result, "start", error);
    }
    mapped_results *box = cuda->mapped_results;
    *box = (mapped_results){0};
    cuda->device.stream = cuda->own_stream;
    cuda->device.fault = &box->fault;
    cuda->device.scalar = &box->scalar;
    *device = &cuda->device;
    return MS_OK;
}

void ms_cuda_close(ms_device *device) {
    ms_cuda *cuda = ms_cuda_of(device);
    if (ms_cuda_borrow_thread(cuda, &cuda->capture_mode, NULL) == MS_OK) {
        if (device->stream) /* for the memory that was last released */
            (void)cudaStreamSynchronize(device->stream);
        (void)cudaFreeHost(cuda->mapped_results);
        if (cuda->pool)
            (void)cudaMemPoolDestroy(cuda->pool);
        if (cuda->handover)
            (void)cudaEventDestroy(cuda->handover);
        if (cuda->copy_stream)
            (void)cudaStreamDestroy(cuda->copy_stream);
        if (cuda->own_stream)
            (void)cudaStreamDestroy(cuda->own_stream);
        ms_cuda_return_thread(cuda, cuda->capture_mode);
    }
    ms_handles_give_back(cuda->handles);
    free(cuda);
}
