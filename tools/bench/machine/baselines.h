/* The benchmark's own kernels. */
#pragma once

#include <matslice/arrays.h>

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Reads a buffer of zeros, which leaves the cache full of clean lines that nobody needs. */
cudaError_t launch_displace(void *zeros, size_t bytes, cudaStream_t stream);

cudaError_t launch_nothing(cudaStream_t stream);

/* One thread per row copies its entries into a cleared `out`. Offsets and columns are 32-bit. */
cudaError_t launch_per_row(const ms_csr *csr, int64_t first_row, int64_t first_col,
                           const ms_dense *out, cudaStream_t stream);

#ifdef __cplusplus
}
#endif
