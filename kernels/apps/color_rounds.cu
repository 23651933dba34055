// One round of speculative colouring. By edge, a thread takes a vertex or an entry. By vertex, a
// team of lanes takes a row, or a whole block if the row is long.
#include "kernels/apps/graph.cuh"

#include <cub/block/block_scan.cuh>
#include <cub/device/device_select.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

namespace ms {
namespace {

// Eight lanes read a sector of a row at a time.
constexpr int team_lanes = 8, block_teams = block_threads / team_lanes;

// From here on a row has an entry for each thread of a block.
constexpr int long_row = block_threads;

// Two kinds of group for a row. `merge` gives every member the OR of all members' bits.
struct Team {
    static constexpr int size = team_lanes;

    __device__ static uint64_t merge(uint64_t bits) {
        const unsigned mates = ((1U << size) - 1) << (lane_index() / size * size);
        for (int distance = 1; distance < size; distance *= 2)
            bits |= __shfl_xor_sync(mates, bits, distance);
        return bits;
    }
};

struct Block {
    static constexpr int size = block_threads;

    __device__ static uint64_t merge(uint64_t bits) {
        __shared__ unsigned long long merged;
        if (threadIdx.x == 0)
            merged = 0;
        __syncthreads();
        if (bits)
            atomicOr(&merged, bits);
        __syncthreads();
        bits = merged;
        __syncthreads();
        return bits;
    }
};

// The OR of bits(neighbour) over a row.
template <class Group, class Bits>
__device__ uint64_t merge_row(const ms_row &row, Bits bits) {
    uint64_t merged = 0;
#pragma unroll 4
    for (unsigned k = threadIdx.x % Group::size; k < row.length; k += Group::size)
        merged |= bits(read_column(row.columns, row.column_width, k));
    return Group::merge(merged);
}

// The two passes by vertex. `outcome` is what the vertex holds afterwards.
struct Take {
    __device__ static bool applies_to(int state) { return state < 0; }

    template <class Group>
    __device__ static int outcome(const ms_graph_job &job, int, int, const ms_row &row) {
        for (int lowest = 0;; lowest += 64) {
            const uint64_t taken = merge_row<Group>(row, [&](int neighbor) {
                const unsigned bit = (ms_color_load(job.colors + neighbor) & ~MS_FRESH) - lowest;
                return bit < 64 ? uint64_t{1} << bit : 0;
            });
            if (~taken)
                return (lowest + __ffsll(~taken) - 1) | MS_FRESH;
        }
    }
};

struct Check {
    __device__ static bool applies_to(int state) { return state >= MS_FRESH; }

    template <class Group>
    __device__ static int outcome(const ms_graph_job &job, int vertex, int state,
                                  const ms_row &row) {
        const int color = state & ~MS_FRESH;
        const bool loses = merge_row<Group>(
            row, [&](int neighbor) { return ms_vertex_loses(&job, vertex, color, neighbor); });
        return loses ? -1 : color;
    }
};

// Only its own group writes a vertex, and not before every member has read it.
template <class Pass, class Group>
__device__ void settle(const ms_graph_job &job, int vertex, int state) {
    const int next =
        Pass::template outcome<Group>(job, vertex, state, ms_graph_row(&job.graph, vertex));
    if (threadIdx.x % Group::size == 0)
        ms_color_store(job.colors + vertex, next);
}

// Neighbouring items go to different blocks, since hubs tend to lie together.
template <class Pass>
__global__ void pass_over_vertices(const __grid_constant__ ms_graph_job job) {
    __shared__ int2 long_rows[block_teams];
    const int team = threadIdx.x / team_lanes;
    for (int64_t first = 0; first < job.round.count; first += gridDim.x * block_teams) {
        const int64_t k = first + team * gridDim.x + blockIdx.x;
        const int vertex = k < job.round.count ? int(ms_round_item(&job.round, k)) : -1;
        const int state = vertex >= 0 ? ms_color_load(job.colors + vertex) : 0;
        const bool is_long =
            Pass::applies_to(state) && ms_graph_degree(&job.graph, vertex) >= long_row;
        if (Pass::applies_to(state) && !is_long)
            settle<Pass, Team>(job, vertex, state);
        if (!__syncthreads_or(is_long))
            continue;
        if (threadIdx.x % team_lanes == 0)
            long_rows[team] = {is_long ? vertex : -1, state};
        __syncthreads();
        for (const int2 &row : long_rows)
            if (row.x >= 0)
                settle<Pass, Block>(job, row.x, row.y);
    }
}

__global__ void list_sources(const __grid_constant__ ms_graph_job job) {
    for_each_entry(job.graph, [&](int64_t entry, int row, int) { job.round.sources[entry] = row; });
}

__global__ void propose(const __grid_constant__ ms_graph_job job) {
    if (thread_index() < job.graph.vertices)
        ms_edge_propose(&job, thread_index());
}

__global__ void contest(const __grid_constant__ ms_graph_job job) {
    if (thread_index() < job.round.count)
        ms_edge_resolve(&job, ms_round_item(&job.round, thread_index()));
}

// A block goes to the counter once for this many items a thread.
constexpr int thread_items = 4;

// Counts the items that are carried, and appends them if there is a list.
__global__ void carry_through_counter(const __grid_constant__ ms_graph_job job) {
    using BlockScan = cub::BlockScan<int, block_threads, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ BlockScan::TempStorage storage;
    __shared__ int64_t start;
    uint32_t items[thread_items];
    int carried[thread_items], places[thread_items], total = 0;
    for (int k = 0; k < thread_items; k++) {
        const int64_t at = (int64_t{blockIdx.x} * thread_items + k) * block_threads + threadIdx.x;
        items[k] = at < job.round.count ? ms_round_item(&job.round, at) : 0;
        carried[k] = at < job.round.count && ms_round_carries(&job, items[k]);
    }
    BlockScan(storage).ExclusiveSum(carried, places, total);
    if (threadIdx.x == 0 && total > 0)
        start = atomicAdd(atomic_word(job.counter), total);
    __syncthreads();
    for (int k = 0; k < thread_items; k++)
        if (carried[k] && job.round.next)
            job.round.next[start + places[k]] = items[k];
}

struct ItemAt {
    ms_round round;

    __host__ __device__ uint32_t operator()(int64_t k) const { return ms_round_item(&round, k); }
};

struct IsCarried {
    ms_graph_job job;

    __device__ bool operator()(uint32_t item) const { return ms_round_carries(&job, item); }
};

// One scan, in which each tile learns its start from the tiles before it and then writes its items.
// Its scratch is a word a tile.
cudaError_t carry_through_scan(const ms_graph_job &job, void *scratch, size_t &scratch_bytes,
                               cudaStream_t stream) {
    const auto items =
        thrust::make_transform_iterator(thrust::counting_iterator<int64_t>(0), ItemAt{job.round});
    forget_last_error();
    return cub::DeviceSelect::If(scratch, scratch_bytes, items, job.round.next, job.counter,
                                 job.round.count, IsCarried{job}, stream);
}

cudaError_t speculate_by_vertex(const ms_gpu &gpu, const ms_graph_job &job) {
    const Grid grid = grid_for_loop(gpu, job.round.count * team_lanes);
    MS_CUDA_TRY(launch(gpu, pass_over_vertices<Take>, grid, job));
    return launch(gpu, pass_over_vertices<Check>, grid, job);
}

cudaError_t speculate_by_edge(const ms_gpu &gpu, const ms_graph_job &job) {
    if (job.round.first) {
        MS_CUDA_TRY(cudaMemsetAsync(job.round.forbidden, 0, job.graph.vertices * sizeof(uint32_t),
                                    gpu.stream));
        MS_CUDA_TRY(launch(gpu, list_sources, grid_for_graph(gpu, job.graph), job));
    }
    MS_CUDA_TRY(launch(gpu, propose, grid_over(job.graph.vertices), job));
    return launch(gpu, contest, grid_over(job.round.count), job);
}

} // namespace

cudaError_t run_round(const ms_gpu *gpu, const ms_graph_job &job, Arena &arena) {
    const bool scans = job.round.conflicts == MS_CONFLICTS_PREFIX_SUM;
    size_t scratch_bytes = 0;
    if (scans)
        MS_CUDA_TRY(carry_through_scan(job, nullptr, scratch_bytes, nullptr));
    void *scratch = arena.take<char>(scratch_bytes);
    if (!gpu)
        return cudaSuccess;

    if (job.step == MS_GRAPH_EDGE_FINISH)
        return launch(*gpu, propose, grid_over(job.graph.vertices), job);
    if (job.round.first)
        MS_CUDA_TRY(
            cudaMemsetAsync(job.colors, 0xff, job.graph.vertices * sizeof(int32_t), gpu->stream));
    MS_CUDA_TRY(job.step == MS_GRAPH_VERTEX_ROUND ? speculate_by_vertex(*gpu, job)
                                                  : speculate_by_edge(*gpu, job));
    if (scans)
        return carry_through_scan(job, scratch, scratch_bytes, gpu->stream);
    MS_CUDA_TRY(cudaMemsetAsync(job.counter, 0, sizeof *job.counter, gpu->stream));
    return launch(*gpu, carry_through_counter,
                  grid_over(ms_divide_up(job.round.count, thread_items)), job);
}

} // namespace ms
