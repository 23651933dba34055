// A radix sort of a million keys spends most of its time starting and stopping. This one starts
// once: each processor keeps one tile in registers, and the blocks meet at grid-wide barriers. It
// also has room for digits of ten bits, so a table of a million rows takes two passes.
//
// In a pass a block ranks its tile by digit and publishes its counts; a warp for each few digits
// sums those across the blocks; and each block sends its keys on, so that neighbouring threads
// write neighbouring places. For that it sorts the tile in shared memory, while it waits at the
// barriers.
#include "kernels/scatter/resident_sort.cuh"

#include <cooperative_groups.h>
#include <cub/block/block_scan.cuh>

namespace ms {
namespace {

constexpr int threads = 512, warps = threads / warp_size, thread_keys = 16;
constexpr int tile_keys = threads * thread_keys;

// A thread looks after two digits, whose counts in a tile it adds as the halves of one word.
constexpr int most_digit_bits = 10, digits = 1 << most_digit_bits;
static_assert(digits == 2 * threads && tile_keys <= UINT16_MAX);

// A lane sums this many blocks' counts of this many digits. The totals take the place of one block.
constexpr int lane_blocks = 5, most_blocks = lane_blocks * warp_size - 1;
constexpr int lane_digits = slot_bytes / sizeof(uint16_t);

// Fills the last tile. It has the highest digit in every pass, so it stays at the end.
constexpr unsigned no_key = UINT32_MAX;

using BlockScan = cub::BlockScan<unsigned, threads, cub::BLOCK_SCAN_WARP_SCANS>;
using Pair = uint2; // a key and its item

struct Shared {
    Pair pairs[tile_keys];
    uint16_t warp_counts[warps][digits];
    unsigned shifts[digits]; // from a place in the tile to that in the whole list
    BlockScan::TempStorage scan;
};

struct Sorting {
    ms_axis indices;
    uint32_t *keys, *items;
    Pair *pairs;      // between passes; every tile is read before any is written
    uint16_t *counts; // a row of digits for each block
    uint32_t *sums;   // a row for each block, of the counts before it; then the totals
    int passes, digit_bits;
};

// A warp has consecutive keys, 32 at a time, which makes ranks within it follow their order.
__device__ unsigned tile_place(int k) {
    return (threadIdx.x / warp_size * thread_keys + k) * warp_size + lane_index();
}

// The lanes that have the same digit. __match_any_sync takes four times as long when most differ,
// and the same votes written in C++ twice as long.
__device__ unsigned lanes_with(unsigned digit) {
    unsigned peers = all_lanes;
#pragma unroll
    for (int bit = 0; bit < most_digit_bits; bit++) {
        unsigned agreeing;
        asm volatile("{ .reg .pred set;"
                     "  and.b32 %0, %1, %2;"
                     "  setp.ne.u32 set, %0, 0;"
                     "  vote.sync.ballot.b32 %0, set, 0xffffffff;"
                     "  @!set not.b32 %0, %0; }"
                     : "=r"(agreeing)
                     : "r"(digit), "r"(1U << bit));
        peers &= agreeing;
    }
    return peers;
}

class Pass {
public:
    __device__ Pass(const Sorting &work, Shared &shared, int index)
        : work_(work), shared_(shared), shift_(index * work.digit_bits),
          digit_count_(1U << work.digit_bits), last_(index + 1 == work.passes) {}

    __device__ void run(const Pair (&pairs)[thread_keys], unsigned valid) const {
        const auto grid = cooperative_groups::this_grid();
        uint16_t *own_counts = shared_.warp_counts[threadIdx.x / warp_size];
        unsigned ranks[thread_keys], in_warps[warps], in_tile = 0;
        rank_in_warp(pairs, own_counts, ranks);
        __syncthreads();
        for (int warp = 0; warp < warps; warp++)
            in_tile += in_warps[warp] = two_digits(shared_.warp_counts[warp]);
        two_digits(work_.counts + blockIdx.x * digits) = in_tile;

        auto counted = grid.barrier_arrive();
        const uint2 tile_starts = starts_of({in_tile & UINT16_MAX, in_tile >> 16});
        unsigned warp_starts = tile_starts.x | tile_starts.y << 16;
        for (int warp = 0; warp < warps; warp_starts += in_warps[warp++])
            two_digits(shared_.warp_counts[warp]) = warp_starts;
        grid.barrier_wait(std::move(counted));

        sum_across_blocks();

        auto summed = grid.barrier_arrive();
        for (int k = 0; k < thread_keys; k++)
            shared_.pairs[own_counts[digit_of(pairs[k])] + ranks[k]] = pairs[k];
        grid.barrier_wait(std::move(summed));

        const uint2 earlier = sums_before(blockIdx.x), starts = starts_of(sums_before(gridDim.x));
        reinterpret_cast<uint2 *>(shared_.shifts)[threadIdx.x] = {
            starts.x + earlier.x - tile_starts.x, starts.y + earlier.y - tile_starts.y};
        __syncthreads();
        send_tile(valid);
    }

private:
    __device__ unsigned digit_of(Pair pair) const { return pair.x >> shift_ & (digit_count_ - 1); }

    // This thread's part of a row of counts.
    __device__ static unsigned &two_digits(uint16_t *counts) {
        return reinterpret_cast<unsigned *>(counts)[threadIdx.x];
    }

    __device__ uint2 sums_before(unsigned block) const {
        const auto *row = reinterpret_cast<const uint2 *>(work_.sums + block * digits);
        return 2 * threadIdx.x < digit_count_ ? __ldcg(row + threadIdx.x) : uint2{};
    }

    // Where this thread's two digits start, given each thread's counts of its own.
    __device__ uint2 starts_of(uint2 counts) const {
        unsigned before = 0;
        BlockScan(shared_.scan).ExclusiveSum(counts.x + counts.y, before);
        return {before, before + counts.x};
    }

    // Counts the warp's keys by digit, and ranks each among those of its digit.
    __device__ void rank_in_warp(const Pair (&pairs)[thread_keys], uint16_t *counts,
                                 unsigned (&ranks)[thread_keys]) const {
        for (int k = lane_index(); k < digits / lane_digits; k += warp_size)
            reinterpret_cast<uint4 *>(counts)[k] = uint4{};
        __syncwarp();
#pragma unroll
        for (int k = 0; k < thread_keys; k++) {
            const unsigned digit = digit_of(pairs[k]), peers = lanes_with(digit);
            ranks[k] = counts[digit] + __popc(peers & ((1U << lane_index()) - 1));
            __syncwarp();
            if (peers >> lane_index() == 1)
                counts[digit] = uint16_t(ranks[k] + 1);
            __syncwarp();
        }
    }

    __device__ void sum_across_blocks() const {
        const unsigned first_warp = threadIdx.x / warp_size * gridDim.x + blockIdx.x;
        for (unsigned digit = first_warp * lane_digits; digit < digit_count_;
             digit += warps * gridDim.x * lane_digits)
            sum_digits_from(digit);
    }

    __device__ void sum_digits_from(unsigned digit) const {
        const unsigned first = lane_index() * lane_blocks;
        uint16_t counts[lane_blocks][lane_digits];
        for (int k = 0; k < lane_blocks; k++) {
            const uint16_t *from = work_.counts + (first + k) * digits + digit;
            const uint4 slot =
                first + k < gridDim.x ? __ldcg(reinterpret_cast<const uint4 *>(from)) : uint4{};
            memcpy(counts[k], &slot, sizeof slot);
        }
        unsigned sums[lane_digits] = {};
#pragma unroll
        for (int d = 0; d < lane_digits; d++) {
            for (int k = 0; k < lane_blocks; k++)
                sums[d] += counts[k][d];
            sums[d] = warp_scan(sums[d]) - sums[d];
        }
#pragma unroll
        for (int k = 0; k < lane_blocks; k++) {
            uint32_t *to = work_.sums + (first + k) * digits + digit;
            for (int d = 0; d < lane_digits && first + k <= gridDim.x; d += 4)
                *reinterpret_cast<uint4 *>(to + d) = {sums[d], sums[d + 1], sums[d + 2],
                                                      sums[d + 3]};
            for (int d = 0; d < lane_digits; d++)
                sums[d] += counts[k][d];
        }
    }

    __device__ void send_tile(unsigned valid) const {
#pragma unroll 8
        for (unsigned k = threadIdx.x; k < valid; k += threads) {
            const Pair pair = shared_.pairs[k];
            const unsigned place = k + shared_.shifts[digit_of(pair)];
            if (last_)
                work_.keys[place] = pair.x, work_.items[place] = pair.y;
            else
                work_.pairs[place] = pair;
        }
    }

    const Sorting &work_;
    Shared &shared_;
    unsigned shift_, digit_count_;
    bool last_;
};

__global__ void __launch_bounds__(threads, 1) sort_resident(const __grid_constant__ Sorting work) {
    extern __shared__ uint4 memory[];
    const unsigned first = blockIdx.x * tile_keys;
    const unsigned valid = min(tile_keys, unsigned(work.indices.count) - first);
    const auto place = [&](int k) { return first + min(tile_place(k), valid - 1); };
    int64_t indices[thread_keys];
    for (int k = 0; k < thread_keys; k++)
        indices[k] = place(k);
    resolve(work.indices, indices);
    Pair pairs[thread_keys];
    for (int k = 0; k < thread_keys; k++)
        pairs[k] = {unsigned(indices[k] < 0 ? work.indices.length : indices[k]), place(k)};

#pragma unroll 1
    for (int pass = 0;; pass++) {
        for (int k = 0; k < thread_keys; k++)
            pairs[k].x = tile_place(k) < valid ? pairs[k].x : no_key;
        Pass(work, *reinterpret_cast<Shared *>(memory), pass).run(pairs, valid);
        if (pass + 1 == work.passes)
            return;
        cooperative_groups::this_grid().sync();
        for (int k = 0; k < thread_keys; k++)
            pairs[k] = __ldcg(work.pairs + place(k));
    }
}

int64_t tiles_of(int64_t count) {
    return ms_divide_up(count, tile_keys);
}

} // namespace

ResidentSort::ResidentSort(Arena &arena, int64_t count) {
    const int64_t blocks = any_gpu_holds(count) ? tiles_of(count) : 0;
    counts_ = arena.take<uint16_t>(blocks * digits);
    sums_ = arena.take<uint32_t>((blocks + 1) * digits);
}

bool ResidentSort::any_gpu_holds(int64_t count) {
    return tiles_of(count) <= most_blocks;
}

bool ResidentSort::holds(const ms_gpu &gpu, int64_t count) {
    return any_gpu_holds(count) && tiles_of(count) <= gpu.processors &&
           gpu.shared_bytes >= int(sizeof(Shared));
}

cudaError_t ResidentSort::run(const ms_gpu &gpu, const ms_axis &indices, int bits, uint32_t *keys,
                              uint32_t *items, void *spare) const {
    const int passes = int(ms_max(ms_divide_up(bits, most_digit_bits), 1));
    const int digit_bits = int(ms_divide_up(bits, passes));
    auto *pairs = static_cast<Pair *>(spare);
    const Sorting work{indices, keys, items, pairs, counts_, sums_, passes, digit_bits};
    const Grid grid{tiles_of(indices.count), threads, sizeof(Shared), Start::together};
    return launch(gpu, sort_resident, grid, work);
}

} // namespace ms
