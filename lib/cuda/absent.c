/* What stands in for the backend in a build without CUDA. */
#include "base/error.h"
#include "cuda/cuda.h"

#include <unistd.h>

ms_status ms_cuda_count(int *count, ms_error *error) {
    *count = 0;
    return access("/dev/nvidiactl", F_OK) == 0
               ? ms_fail(error, MS_ERROR_DEVICE,
                         "this build has no CUDA: install nvcc, and build it again")
               : MS_OK;
}

static ms_status refuse(ms_error *error) {
    return ms_fail(error, MS_ERROR_DEVICE,
                   "no GPU can be used: this build has no CUDA; configure it with -Dcuda=enabled");
}

ms_status ms_cuda_describe(int ordinal, ms_device_info *info, ms_error *error) {
    (void)ordinal, (void)info;
    return refuse(error);
}

ms_status ms_cuda_open(int ordinal, ms_device **device, ms_error *error) {
    (void)ordinal, (void)device;
    return refuse(error);
}
