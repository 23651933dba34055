// What the kernels are made of: launching, warp collectives, fast division and raw moves.
#pragma once

#include "kernels/launch.h"

#include <cuda_runtime.h>

#include <type_traits>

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
constexpr int most_block_threads = 1024;

// The widest load or store, the least that memory moves, and a line of the cache.
constexpr int slot_bytes = 16, sector_bytes = 32, line_bytes = 128;

// What a block may have without opting in to more, and what every GPU then gives it.
constexpr int default_shared_bytes = (48 << 10) - MS_STATIC_SHARED_BYTES;
constexpr int least_shared_bytes = (64 << 10) - MS_STATIC_SHARED_BYTES;

// For __launch_bounds__: as many blocks as are wanted, or as fit a multiprocessor. Only the chips
// for data centres hold 2,048 threads.
constexpr int blocks_that_fit(int threads, int wanted) {
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ / 100 == 10
    constexpr int resident_threads = 2048;
#elif __CUDA_ARCH__ >= 800
    constexpr int resident_threads = 1536;
#else
    constexpr int resident_threads = 1024;
#endif
    return wanted * threads <= resident_threads ? wanted : resident_threads / threads;
}

enum class Start {
    in_turn,
    together, // all blocks run at once, and may wait for each other
    early,    // while the kernel before is ending; this one calls wait_for_turn before all else
};

struct Grid {
    int64_t blocks;
    int threads = block_threads;
    int shared_bytes = 0;
    Start start = Start::in_turn;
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
    cudaLaunchAttribute start{};
    config.attrs = &start;
    if (grid.start == Start::together) {
        start.id = cudaLaunchAttributeCooperative;
        start.val.cooperative = config.numAttrs = 1;
    } else if (grid.start == Start::early) {
        // Code for an older GPU cannot wait for its turn, even when it runs on a newer one.
        cudaFuncAttributes built{};
        MS_CUDA_TRY(cudaFuncGetAttributes(&built, kernel));
        start.id = cudaLaunchAttributeProgrammaticStreamSerialization;
        start.val.programmaticStreamSerializationAllowed = config.numAttrs = built.ptxVersion >= 90;
    }
    return cudaLaunchKernelEx(&config, kernel, arguments...);
}

// What the kernel before wrote must then be read with ordinary loads, and not with __ldg.
__device__ inline void wait_for_turn() {
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
#endif
}

// CUB takes the thread's last error for its own, though the host program may have left it.
inline void forget_last_error() {
    (void)cudaGetLastError();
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

template <class Number>
struct QuotientOf {
    Number whole, rest;
};

// Division by a number that the host knows, as a multiplication: the GPU has no divider.
template <class Number>
class DivisorOf {
public:
    DivisorOf() = default;
    explicit DivisorOf(int64_t value) : value_(Number(value)), inverse_(~Word{} / Word(value)) {}

    __host__ __device__ Number value() const { return value_; }

    __device__ QuotientOf<Number> divide(Number number) const {
        Number estimate; // at most one too small
        if constexpr (sizeof(Number) == 8)
            estimate = __umul64hi(number, inverse_);
        else
            estimate = __umulhi(number, inverse_);
        const Number rest = number - estimate * value_;
        const bool more = rest >= value_;
        return {estimate + more, more ? rest - value_ : rest};
    }

private:
    using Word = std::make_unsigned_t<Number>;

    Number value_;
    Word inverse_;
};

using Quotient = QuotientOf<int64_t>;
using Divisor = DivisorOf<int64_t>;
using SmallDivisor = DivisorOf<unsigned>;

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
#pragma unroll
    for (int distance = 1; distance < warp_size; distance *= 2) {
        if constexpr (std::is_integral_v<Number> && sizeof(Number) == 4) {
            // The shuffle itself says whether there is such a lane, which saves an instruction.
            asm volatile("{ .reg .pred inside; .reg .b32 before;"
                         "  shfl.sync.up.b32 before|inside, %0, %1, 0, -1;"
                         "  @inside add.s32 %0, %0, before; }"
                         : "+r"(value)
                         : "r"(distance));
        } else {
            const Number before = __shfl_up_sync(all_lanes, value, distance);
            if (lane_index() >= distance)
                value += before;
        }
    }
    return value;
}

template <class Number>
__device__ Number warp_sum(Number value) {
    for (int distance = warp_size / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(all_lanes, value, distance);
    return value;
}

// From compute capability 8.0, each of these is one instruction.
__device__ inline int warp_max(int value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(all_lanes, value);
#else
    for (int distance = warp_size / 2; distance > 0; distance /= 2)
        value = max(value, __shfl_xor_sync(all_lanes, value, distance));
    return value;
#endif
}

__device__ inline unsigned warp_or(unsigned value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_or_sync(all_lanes, value);
#else
    for (int distance = warp_size / 2; distance > 0; distance /= 2)
        value |= __shfl_xor_sync(all_lanes, value, distance);
    return value;
#endif
}

__device__ inline int warp_min(int value) {
    return ~warp_max(~value);
}

// Neighbouring lanes that work together. All teams of a warp have one size, a power of two, and
// call its collectives at the same time.
class Team {
public:
    __device__ explicit Team(int lanes) : size(lanes), member(lane_index() & (lanes - 1)) {}

    __device__ unsigned lanes() const {
        return all_lanes >> (warp_size - size) << (lane_index() - member);
    }

    template <class Number>
    __device__ Number sum(Number value) const {
        for (int distance = size / 2; distance > 0; distance /= 2)
            value += __shfl_xor_sync(all_lanes, value, distance);
        return value;
    }

    const int size, member;
};

__device__ inline unsigned lanes_before() {
    return (1U << lane_index()) - 1;
}

// The sum over a block, in the same order on every run. Each call needs its own `warp_sums`.
template <class Number>
__device__ Number block_sum(Number value, Number (&warp_sums)[warp_size]) {
    value = warp_sum(value);
    if (lane_index() == 0)
        warp_sums[threadIdx.x / warp_size] = value;
    __syncthreads();
    Number sum = 0;
#pragma unroll 4
    for (unsigned warp = 0; warp < blockDim.x / warp_size; warp++)
        sum += warp_sums[warp];
    return sum;
}

// The sum over this thread and those before it in its block, and that over all of them.
template <class Number>
__device__ Number block_scan(Number value, Number (&warp_sums)[warp_size], Number &total) {
    const int warp = threadIdx.x / warp_size;
    value = warp_scan(value);
    if (lane_index() == warp_size - 1)
        warp_sums[warp] = value;
    __syncthreads();
    const Number own = lane_index() < blockDim.x / warp_size ? warp_sums[lane_index()] : 0;
    const Number through = warp_scan(own);
    total = __shfl_sync(all_lanes, through, warp_size - 1);
    return value + __shfl_sync(all_lanes, through - own, warp);
}

// CUDA's 64-bit atomics take only unsigned long long.
template <class Number>
__device__ unsigned long long *atomic_word(Number *number) {
    static_assert(sizeof(Number) == 8);
    return reinterpret_cast<unsigned long long *>(number);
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
    const char *at = static_cast<const char *>(columns) + int64_t{k} * column_width;
    int column = k;
    if (column_width == 2)
        column = __ldg(reinterpret_cast<const uint16_t *>(at));
    if (column_width == 4)
        column = __ldg(reinterpret_cast<const int32_t *>(at));
    return column;
}

// Makes the compiler count from this address, where it would work each one out from the start. It
// also learns nothing of the address's space. nvcc 13.0 takes one that may be shared or global for
// shared otherwise, and reading through it is then an illegal instruction.
template <class Item>
__device__ Item *opaque(Item *address) {
    asm("" : "+l"(address));
    return address;
}

// The same for an address in global memory.
template <class Item>
__device__ void keep_in_register(Item *&address) {
    address = opaque(address);
    __builtin_assume(__isGlobal(address));
}

// The same for an address in shared memory, which otherwise costs several instructions at every
// use. The whole warp calls it.
template <class Item>
__device__ Item *held_in_register(Item *shared) {
    const unsigned address = __shfl_sync(all_lanes, unsigned(__cvta_generic_to_shared(shared)), 0);
    return static_cast<Item *>(__cvta_shared_to_generic(address));
}

// Starts bringing the line around an address into the device's cache.
__device__ inline void prefetch_line(const void *address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// The same for all lines of an array, by a team of `lanes`.
__device__ inline void prefetch_lines(const void *array, int bytes, int member, int lanes) {
#pragma unroll 1
    for (int at = member * line_bytes; at < bytes; at += lanes * line_bytes)
        prefetch_line(static_cast<const char *>(array) + at);
}

// Replaces positions by what ms_axis_at gives for them, with all loads in flight at once.
template <int count>
__device__ void resolve(const ms_axis &axis, int64_t (&places)[count]) {
    if (!axis.list) {
        for (int64_t &place : places)
            place = axis.start + place * axis.step;
    } else if (axis.list_width == 4) {
        for (int64_t &place : places)
            place = __ldg(static_cast<const int32_t *>(axis.list) + place);
    } else {
        for (int64_t &place : places)
            place = __ldg(static_cast<const int64_t *>(axis.list) + place);
    }
    bool plain = true;
    for (const int64_t place : places)
        plain &= uint64_t(place) < uint64_t(axis.length);
    if (!plain)
        for (int64_t &place : places)
            place = ms_axis_check(&axis, place);
}

// The rows of a dense view. Those of a single block are one multiplication away.
class DenseRows {
public:
    explicit DenseRows(const ms_matrix_view &view)
        : width_(ms_width(view.dtype)), single_(view.block_count == 1),
          pitch_(view.near[0].row_stride * width_),
          origin_(reinterpret_cast<uintptr_t>(view.near[0].values) -
                  view.near[0].first_row * pitch_) {}

    // `view` is the same one, among the kernel's parameters.
    __device__ char *at(const ms_matrix_view &view, int64_t row) const {
        return single_ ? reinterpret_cast<char *>(origin_ + row * pitch_) : search(view, row);
    }

    template <int count>
    __device__ void at(const ms_matrix_view &view, const int64_t (&rows)[count],
                       char *(&starts)[count]) const {
        if (single_) {
            for (int k = 0; k < count; k++)
                starts[k] = reinterpret_cast<char *>(origin_ + rows[k] * pitch_);
        } else {
#pragma unroll
            for (int k = 0; k < count; k++)
                starts[k] = search(view, rows[k]);
        }
    }

private:
    __device__ char *search(const ms_matrix_view &view, int64_t row) const {
        const ms_block_view block = ms_view_block(&view, row);
        return static_cast<char *>(block.values) +
               (row - block.first_row) * block.row_stride * width_;
    }

    int width_;
    bool single_;
    int64_t pitch_;
    uintptr_t origin_; // where row 0 would be
};

} // namespace ms
