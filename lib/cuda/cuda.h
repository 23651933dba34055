/* The CUDA backend, as the rest of the library sees it. A build without CUDA has these too. */
#pragma once

#include "backend/backend.h"

/* As ms_device_count, and it fails as ms_device_check does. */
ms_status ms_cuda_count(int *count, ms_error *error);
ms_status ms_cuda_describe(int ordinal, ms_device_info *info, ms_error *error);
ms_status ms_cuda_open(int ordinal, ms_device **device, ms_error *error);

/* Only in a build with CUDA: whether kernels built for `archs`, such as "80,90", run on a GPU whose
 * compute capability is, say, 86. */
bool ms_cuda_kernels_run_on(const char *archs, int capability);
