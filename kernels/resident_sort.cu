// A radix sort of a million keys spends most of its time starting and stopping. This one starts
// once: each processor keeps one tile in registers, and the blocks meet at grid-wide barriers. It
// also has room for digits of ten bits, so a table of a million rows takes two passes.
//
// In a pass a block ranks its tile by digit and publishes its counts; a warp for each digit sums
// those across the blocks; and each block sends its keys on, sorted in shared memory first so that
// neighbouring threads write neighbouring places.
#include "kernels/resident_sort.cuh"

#include <cooperative_groups.h>
#include <cub/block/block_scan.cuh>

namespace ms {
namespace {

constexpr int threads = 1024, warps = threads / warp_size, thread_keys = 8;
constexpr int tile_keys = threads * thread_keys;

// A thread looks after each digit.
constexpr int most_digit_bits = 10, digits = 1 << most_digit_bits;
static_assert(digits == threads);

// A lane sums the counts of this many blocks.
constexpr int lane_blocks = 5, most_blocks = lane_blocks * warp_size;

using BlockScan = cub::BlockScan<uint64_t, threads, cub::BLOCK_SCAN_WARP_SCANS>;

struct Shared {
    union {
        uint16_t warp_counts[warps][digits];
        uint2 pairs[tile_keys];
    };
    unsigned starts[digits], shifts[digits]; // in the tile; from there to the whole list
    BlockScan::TempStorage scan;
};

struct Sorting {
    ms_axis indices;
    uint32_t *keys[2], *items[2];
    uint32_t *counts; // a row for each block, and then the totals
    int passes, digit_bits;
};

struct Digit {
    int shift, bits;

    __device__ unsigned of(unsigned key) const { return key >> shift & ((1U << bits) - 1); }
};

// A warp has consecutive keys, 32 at a time, which makes ranks within it follow their order.
__device__ unsigned tile_place(int k) {
    return (threadIdx.x / warp_size * thread_keys + k) * warp_size + lane_index();
}

// Sets each key's rank among those of its digit in its warp, and turns the warps' counts into the
// ranks that they start at. Returns how many keys of the tile have this thread's digit.
__device__ unsigned rank_keys(Shared &shared, Digit digit, const uint2 (&pairs)[thread_keys],
                              unsigned valid, unsigned (&ranks)[thread_keys]) {
    uint16_t *counts = shared.warp_counts[threadIdx.x / warp_size];
    for (int k = lane_index(); k < digits * int(sizeof *counts) / slot_bytes; k += warp_size)
        reinterpret_cast<uint4 *>(counts)[k] = uint4{};
    __syncwarp();
#pragma unroll
    for (int k = 0; k < thread_keys; k++) {
        const unsigned own = digit.of(pairs[k].x);
        const bool real = tile_place(k) < valid;
        unsigned peers = __ballot_sync(all_lanes, real);
        for (int bit = 0; bit < most_digit_bits; bit++) {
            const bool set = own & 1U << bit;
            peers &= __ballot_sync(all_lanes, set) ^ (set ? 0 : all_lanes);
        }
        ranks[k] = counts[own] + __popc(peers & ((1U << lane_index()) - 1));
        __syncwarp();
        if (real && peers >> lane_index() == 1)
            counts[own] = uint16_t(ranks[k] + 1);
        __syncwarp();
    }
    __syncthreads();
    unsigned total = 0;
#pragma unroll 8
    for (int warp = 0; warp < warps; warp++) {
        const unsigned count = shared.warp_counts[warp][threadIdx.x];
        shared.warp_counts[warp][threadIdx.x] = uint16_t(total);
        total += count;
    }
    return total;
}

// Replaces each block's count of each digit by the sum over the blocks before it.
__device__ void sum_across_blocks(uint32_t *counts, int digit_count) {
    for (int digit = threadIdx.x / warp_size * gridDim.x + blockIdx.x; digit < digit_count;
         digit += warps * gridDim.x) {
        const unsigned first = lane_index() * lane_blocks;
        unsigned own[lane_blocks], sum = 0;
        for (int k = 0; k < lane_blocks; k++) {
            own[k] = first + k < gridDim.x ? __ldcg(counts + (first + k) * digits + digit) : 0;
            sum += own[k];
        }
        const unsigned through = warp_scan(sum);
        sum = through - sum;
        for (int k = 0; k < lane_blocks && first + k < gridDim.x; sum += own[k++])
            counts[(first + k) * digits + digit] = sum;
        if (lane_index() == warp_size - 1)
            counts[gridDim.x * digits + digit] = through;
    }
}

__device__ void sort_by_digit(const Sorting &work, Shared &shared, Digit digit, int to,
                              const uint2 (&pairs)[thread_keys], unsigned valid) {
    const auto grid = cooperative_groups::this_grid();
    const bool has_digit = threadIdx.x < 1U << digit.bits;
    uint32_t *own_count = work.counts + blockIdx.x * digits + threadIdx.x;
    unsigned ranks[thread_keys];
    const unsigned in_tile = rank_keys(shared, digit, pairs, valid, ranks);
    *own_count = in_tile;
    grid.sync();
    sum_across_blocks(work.counts, 1 << digit.bits);
    grid.sync();

    // One scan does for both the tile's counts and the whole list's.
    const unsigned in_earlier_tiles = __ldcg(own_count);
    const uint64_t in_list = has_digit ? __ldcg(work.counts + gridDim.x * digits + threadIdx.x) : 0;
    uint64_t before = 0;
    BlockScan(shared.scan).ExclusiveSum(in_list << 32 | in_tile, before);
    shared.starts[threadIdx.x] = unsigned(before);
    shared.shifts[threadIdx.x] = unsigned(before >> 32) + in_earlier_tiles - unsigned(before);
    __syncthreads();
    for (int k = 0; k < thread_keys; k++) {
        const unsigned own = digit.of(pairs[k].x);
        ranks[k] += shared.starts[own] + shared.warp_counts[threadIdx.x / warp_size][own];
    }
    __syncthreads();
    for (int k = 0; k < thread_keys; k++)
        if (tile_place(k) < valid)
            shared.pairs[ranks[k]] = pairs[k];
    __syncthreads();
#pragma unroll 4
    for (unsigned k = threadIdx.x; k < valid; k += threads) {
        const uint2 pair = shared.pairs[k];
        const unsigned place = k + shared.shifts[digit.of(pair.x)];
        work.keys[to][place] = pair.x;
        work.items[to][place] = pair.y;
    }
}

__global__ void __launch_bounds__(threads) sort_resident(const __grid_constant__ Sorting work) {
    extern __shared__ uint4 memory[];
    const unsigned first = blockIdx.x * tile_keys;
    const unsigned valid = min(tile_keys, unsigned(work.indices.count) - first);
    int64_t indices[thread_keys];
    for (int k = 0; k < thread_keys; k++)
        indices[k] = first + min(tile_place(k), valid - 1);
    resolve(work.indices, indices);
    uint2 pairs[thread_keys];
    for (int k = 0; k < thread_keys; k++)
        pairs[k] = {unsigned(indices[k] < 0 ? work.indices.length : indices[k]),
                    first + tile_place(k)};

#pragma unroll 1
    for (int pass = 0;; pass++) {
        const int to = (work.passes - 1 - pass) % 2;
        sort_by_digit(work, *reinterpret_cast<Shared *>(memory),
                      {pass * work.digit_bits, work.digit_bits}, to, pairs, valid);
        if (pass + 1 == work.passes)
            return;
        cooperative_groups::this_grid().sync();
        for (int k = 0; k < thread_keys; k++) {
            const unsigned place = first + min(tile_place(k), valid - 1);
            pairs[k] = {__ldcg(work.keys[to] + place), __ldcg(work.items[to] + place)};
        }
    }
}

} // namespace

ResidentSort::ResidentSort(Arena &arena, int64_t count)
    : counts_(arena.take<uint32_t>((ms_min(ms_divide_up(count, tile_keys), most_blocks) + 1) *
                                   digits)) {}

bool ResidentSort::holds(const ms_gpu &gpu, int64_t count) {
    return count <= ms_min(gpu.processors, most_blocks) * tile_keys &&
           gpu.shared_bytes >= int(sizeof(Shared));
}

cudaError_t ResidentSort::run(const ms_gpu &gpu, const ms_axis &indices, int bits,
                              uint32_t *const (&keys)[2], uint32_t *const (&items)[2]) const {
    const int passes = int(ms_max(ms_divide_up(bits, most_digit_bits), 1));
    const Sorting work{indices,
                       {keys[0], keys[1]},
                       {items[0], items[1]},
                       counts_,
                       passes,
                       int(ms_divide_up(bits, passes))};
    return launch(gpu, sort_resident,
                  {ms_divide_up(indices.count, tile_keys), threads, sizeof(Shared), true}, work);
}

} // namespace ms
