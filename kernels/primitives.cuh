// What the kernels are made of: launching, warp collectives, fast division and raw moves.
#ifndef MS_KERNELS_PRIMITIVES_CUH
#define MS_KERNELS_PRIMITIVES_CUH

#include "kernels/launch.h"

#include <cuda_runtime.h>

#include <cstdlib>
#define TUNE(name, value) (getenv(name) ? atoll(getenv(name)) : (value))

// Returns from the calling function if a CUDA call fails.
#define MS_CUDA_TRY(call)                                                                          \
    do {                                                                                           \
        const cudaError_t try_status = (call);                                                     \
        if (try_status != cudaSuccess)                                                             \
            return try_status;                                                                     \
    } while (0)

namespace ms {

constexpr int warp_size = 32;
constexpr unsigned all_lanes = 0xffffffffU;

// For kernels with no reason to prefer another size.
constexpr int block_threads = 256;

// The widest load or store, and a line of the cache.
constexpr int slot_bytes = 16, line_bytes = 128;

// What a block may have without opting in to more.
constexpr int default_shared_bytes = 48 << 10;

struct Grid {
    int64_t blocks;
    int threads = block_threads;
    int shared_bytes = 0;
};

// A thread for each item.
inline Grid grid_over(int64_t items) {
    return {ms_divide_up(items, block_threads)};
}

// For a loop over items: enough threads to fill the device several times, and no more.
inline Grid grid_for_loop(const ms_gpu &gpu, int64_t items) {
    return {ms_min(grid_over(items).blocks, 64 * gpu.processors)};
}

template <class... Parameters, class... Arguments>
cudaError_t launch(const ms_gpu &gpu, void (*kernel)(Parameters...), Grid grid,
                   const Arguments &...arguments) {
    if (grid.blocks == 0)
        return cudaSuccess;
    if (grid.blocks > INT32_MAX)
        return cudaErrorInvalidConfiguration;
    if (grid.shared_bytes > default_shared_bytes)
        MS_CUDA_TRY(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                         gpu.shared_bytes));
    cudaLaunchConfig_t config{};
    config.gridDim = static_cast<unsigned>(grid.blocks);
    config.blockDim = grid.threads;
    config.dynamicSmemBytes = grid.shared_bytes;
    config.stream = gpu.stream;
    return cudaLaunchKernelEx(&config, kernel, arguments...);
}

// Calls `function` with a value of the unsigned type that is `width` bytes wide.
template <class Function>
cudaError_t with_width(int width, Function function) {
    switch (width) {
    case 1: return function(uint8_t{});
    case 2: return function(uint16_t{});
    case 4: return function(uint32_t{});
    default: return function(uint64_t{});
    }
}

// Lays arrays out in a workspace. Given none, it only adds up their sizes.
class Arena {
public:
    explicit Arena(void *workspace) : base_(reinterpret_cast<uintptr_t>(workspace)) {}

    template <class Item>
    Item *take(int64_t count) {
        Item *array = reinterpret_cast<Item *>(base_ + bytes_);
        bytes_ += ms_round_up(ms_times(count, sizeof(Item)), 256);
        return array;
    }

    int64_t bytes() const { return bytes_; }

private:
    uintptr_t base_;
    int64_t bytes_ = 0;
};

struct Quotient {
    int64_t whole, rest;
};

// Division by a number that the host knows, as a multiplication: 64-bit division has no hardware.
class Divisor {
public:
    Divisor() = default;
    explicit Divisor(int64_t value) : value_(value), inverse_(UINT64_MAX / value) {}

    __host__ __device__ int64_t value() const { return value_; }

    __device__ Quotient divide(int64_t number) const {
        const int64_t estimate = __umul64hi(number, inverse_); // at most one too small
        const int64_t rest = number - estimate * value_;
        return rest < value_ ? Quotient{estimate, rest} : Quotient{estimate + 1, rest - value_};
    }

private:
    int64_t value_;
    uint64_t inverse_;
};

__device__ inline int lane_index() {
    return threadIdx.x % warp_size;
}

__device__ inline int64_t thread_index() {
    return int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

__device__ inline int64_t thread_count() {
    return int64_t{gridDim.x} * blockDim.x;
}

// The sum over this lane and those before it.
template <class Number>
__device__ Number warp_scan(Number value) {
    for (int distance = 1; distance < warp_size; distance *= 2) {
        const Number before = __shfl_up_sync(all_lanes, value, distance);
        if (lane_index() >= distance)
            value += before;
    }
    return value;
}

template <class Number>
__device__ Number warp_sum(Number value) {
    for (int distance = warp_size / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(all_lanes, value, distance);
    return value;
}

// The bits of values[k], from memory that the kernel does not write. Nothing here uses the result,
// so several such loads can be in flight at once.
template <class Bits>
__device__ Bits read_bits(const void *values, int width, int64_t k) {
    if (sizeof(Bits) == 8 && width == 8)
        return __ldg(static_cast<const uint64_t *>(values) + k);
    if (width == 4)
        return __ldg(static_cast<const uint32_t *>(values) + k);
    if (width == 2)
        return __ldg(static_cast<const uint16_t *>(values) + k);
    return __ldg(static_cast<const uint8_t *>(values) + k);
}

// ms_row_column, likewise.
__device__ inline int read_column(const void *columns, int column_width, int k) {
    if (column_width == 2)
        return __ldg(static_cast<const uint16_t *>(columns) + k);
    return column_width == 4 ? __ldg(static_cast<const int32_t *>(columns) + k) : k;
}

// Where a row of a dense view begins.
__device__ inline char *dense_row(const ms_matrix_view &view, int64_t row, int width) {
    const ms_block_view block = ms_view_block(&view, row);
    return static_cast<char *>(block.values) + (row - block.first_row) * block.row_stride * width;
}

} // namespace ms

#endif
