/* Finding, opening and closing a GPU. */
#include "cuda/device.h"

#include "cuda/vendor.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    ms_fault fault;
    int64_t answer;
} mailbox;

ms_status ms_cuda_check(cudaError_t result, const char *doing, ms_error *error) {
    if (result == cudaSuccess)
        return MS_OK;
    (void)cudaGetLastError(); /* so that it does not come up again */
    return ms_fail(error, result == cudaErrorMemoryAllocation ? MS_ERROR_MEMORY : MS_ERROR_DEVICE,
                   "CUDA failed to %s: %s", doing, cudaGetErrorString(result));
}

int ms_cuda_count(void) {
    int count = 0;
    return ms_cuda_check(cudaGetDeviceCount(&count), "count", NULL) == MS_OK ? count : 0;
}

static ms_status check_ordinal(int ordinal, ms_error *error) {
    int count = 0;
    const cudaError_t result = cudaGetDeviceCount(&count);
    if (ms_cuda_check(result, "count", NULL) != MS_OK)
        return ms_fail(error, MS_ERROR_DEVICE, "no GPU can be used: %s",
                       result == cudaErrorInsufficientDriver
                           ? "there is no NVIDIA driver, or it is too old for this CUDA"
                           : cudaGetErrorString(result));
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
    enum { INTERFACE_VERSION = 12000 };
    return ms_cuda_check(cudaGetDriverEntryPointByVersion(name, function, INTERFACE_VERSION,
                                                          cudaEnableDefault, NULL),
                         "find a function of its driver", error);
}

/* The primary context is never released, just as the runtime keeps it: starting it is slow, and
 * others in the process share it. */
static ms_status retain_context(ms_cuda *cuda, int ordinal, ms_error *error) {
    PFN_cuDeviceGet_v2000 get_device = NULL;
    PFN_cuDevicePrimaryCtxRetain_v7000 retain = NULL;
    MS_TRY(find_in_driver("cuDeviceGet", &get_device, error));
    MS_TRY(find_in_driver("cuDevicePrimaryCtxRetain", &retain, error));
    MS_TRY(find_in_driver("cuCtxPushCurrent", &cuda->push_context, error));
    MS_TRY(find_in_driver("cuCtxPopCurrent", &cuda->pop_context, error));
    CUdevice device = 0;
    CUresult result = get_device(&device, ordinal);
    if (result == CUDA_SUCCESS)
        result = retain(&cuda->context, device);
    if (result == CUDA_SUCCESS)
        result = cuda->push_context(cuda->context);
    /* The runtime numbers its errors as the driver does. */
    return ms_cuda_check((cudaError_t)result, "start", error);
}

/* The memory manager pools what it releases, so the driver's pool keeps its threshold of zero and
 * retains nothing beyond the budget. */
static cudaError_t create_resources(ms_cuda *cuda, int ordinal) {
    const struct cudaMemPoolProps pool = {
        .allocType = cudaMemAllocationTypePinned,
        .location = {.type = cudaMemLocationTypeDevice, .id = ordinal}};
    size_t free_bytes = 0, total_bytes = 0;
    cudaError_t result = cudaStreamCreateWithFlags(&cuda->own_stream, cudaStreamNonBlocking);
    if (result == cudaSuccess)
        result = cudaStreamCreateWithFlags(&cuda->copy_stream, cudaStreamNonBlocking);
    if (result == cudaSuccess)
        result = cudaEventCreateWithFlags(&cuda->handover, cudaEventDisableTiming);
    if (result == cudaSuccess)
        result = cudaMemPoolCreate(&cuda->pool, &pool);
    if (result == cudaSuccess)
        result = cudaHostAlloc(&cuda->mailbox, sizeof(mailbox), cudaHostAllocMapped);
    if (result == cudaSuccess)
        result = cudaDeviceGetAttribute(&cuda->shared_bytes,
                                        cudaDevAttrMaxSharedMemoryPerBlockOptin, ordinal);
    if (result == cudaSuccess)
        result = cudaMemGetInfo(&free_bytes, &total_bytes);
    cuda->device.free_bytes = (int64_t)free_bytes;
    return result;
}

ms_status ms_cuda_open(int ordinal, ms_device **device, ms_error *error) {
    ms_cuda opened = {.device = {.backend = &ms_cuda_backend}};
    MS_TRY(ms_cuda_describe(ordinal, &opened.device.info, error));
    MS_TRY(retain_context(&opened, ordinal, error));
    ms_cuda *cuda = malloc(sizeof *cuda);
    cudaError_t result = cudaErrorMemoryAllocation;
    if (cuda) {
        *cuda = opened;
        result = create_resources(cuda, ordinal);
    }
    (void)opened.pop_context(&opened.context);
    if (result != cudaSuccess) {
        if (cuda)
            ms_cuda_close(&cuda->device);
        return ms_cuda_check(result, "start", error);
    }
    mailbox *box = cuda->mailbox;
    *box = (mailbox){0};
    cuda->device.stream = cuda->own_stream;
    cuda->device.fault = &box->fault;
    cuda->device.answer = &box->answer;
    cuda->device.clock = ms_cuda_clock(cuda);
    *device = &cuda->device;
    return MS_OK;
}

void ms_cuda_close(ms_device *device) {
    ms_cuda *cuda = ms_cuda_of(device);
    bool capturing = false;
    if (ms_cuda_backend.enter(device, &capturing, NULL) == MS_OK) {
        if (device->stream) /* for the memory that was last released */
            (void)cudaStreamSynchronize(device->stream);
        ms_cublas_destroy(cuda->cublas);
        ms_cusparse_destroy(cuda->cusparse);
        (void)cudaFreeHost(cuda->mailbox);
        if (cuda->pool)
            (void)cudaMemPoolDestroy(cuda->pool);
        if (cuda->handover)
            (void)cudaEventDestroy(cuda->handover);
        if (cuda->copy_stream)
            (void)cudaStreamDestroy(cuda->copy_stream);
        if (cuda->own_stream)
            (void)cudaStreamDestroy(cuda->own_stream);
        ms_cuda_backend.leave(device);
    }
    free(cuda);
}
