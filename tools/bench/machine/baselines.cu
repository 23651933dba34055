#include "tools/bench/machine/baselines.h"

namespace {

constexpr int threads = 256;

__global__ void displace(uint4 *zeros) {
    uint4 &mine = zeros[size_t{blockIdx.x} * threads + threadIdx.x];
    const uint4 words = mine;
    if (words.x | words.y | words.z | words.w) // never, but the compiler must keep the load
        mine = {};
}

__global__ void do_nothing() {}

template <class Value>
__global__ void copy_rows(const ms_csr csr, int64_t first_row, int64_t first_col,
                          const ms_dense out) {
    const int64_t row = int64_t{blockIdx.x} * threads + threadIdx.x;
    if (row >= out.rows)
        return;
    const int32_t *offsets = static_cast<const int32_t *>(csr.offsets) + first_row + row;
    for (int32_t k = offsets[0]; k < offsets[1]; k++) {
        const int64_t col = static_cast<const int32_t *>(csr.columns)[k] - first_col;
        if (col >= 0 && col < out.cols)
            static_cast<Value *>(out.values)[row * out.row_stride + col] =
                static_cast<const Value *>(csr.values)[k];
    }
}

} // namespace

cudaError_t launch_displace(void *zeros, size_t bytes, cudaStream_t stream) {
    displace<<<bytes / sizeof(uint4) / threads, threads, 0, stream>>>(static_cast<uint4 *>(zeros));
    return cudaGetLastError();
}

cudaError_t launch_nothing(cudaStream_t stream) {
    do_nothing<<<1, 1, 0, stream>>>();
    return cudaGetLastError();
}

cudaError_t launch_per_row(const ms_csr *csr, int64_t first_row, int64_t first_col,
                           const ms_dense *out, cudaStream_t stream) {
    const auto kernel = out->dtype == MS_F64 ? copy_rows<double> : copy_rows<float>;
    kernel<<<(out->rows + threads - 1) / threads, threads, 0, stream>>>(*csr, first_row, first_col,
                                                                        *out);
    return cudaGetLastError();
}
