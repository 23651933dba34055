// What the kernels on graphs share.
#pragma once

#include "backend/coloring.h"
#include "kernels/common/primitives.cuh"

namespace ms {

// A lane takes a sector of consecutive columns at a time.
constexpr int run_entries = 8;

// The row of `entry`, which is `row` or a later one. The nearer it is, the sooner it is found.
__device__ inline int row_of_entry(const ms_graph &graph, int64_t entry, int row) {
    int64_t low = row + 1, high = low;
    for (int64_t reach = 1; ms_graph_offset(&graph, high) <= entry; reach *= 2) {
        low = high + 1;
        high = ms_min(high + reach, graph.vertices);
    }
    return int(ms_lower_bound(graph.offsets, graph.offset_width, low, high, entry + 1) - 1);
}

// A grid for `for_each_entry` and for a loop over the vertices. Few warps make long stretches.
inline Grid grid_for_graph(const ms_gpu &gpu, const ms_graph &graph) {
    const int64_t threads = ms_max(graph.entries / run_entries, graph.vertices);
    return {ms_min(grid_over(threads).blocks, 8 * gpu.processors)};
}

// Finds the rows of the `count` entries from `first` on, of which each lane has a run. `row` is
// that of the first entry or of the one before it, and becomes that of the last. Each row writes
// its number where it starts, and the places in between take the number before them.
__device__ inline void find_rows(const ms_graph &graph, int64_t first, int count, int &row,
                                 int (&rows)[run_entries]) {
    __shared__ alignas(slot_bytes) int block_starts[block_threads * run_entries];
    int *own = block_starts + threadIdx.x * run_entries, *starts = own - lane_index() * run_entries;
    for (int k = 0; k < run_entries; k++)
        own[k] = 0;
    __syncwarp();
    for (int64_t next = row + 1;;) {
        const int64_t candidate = ms_min(next + lane_index(), graph.vertices);
        const int start = int(ms_min(ms_graph_offset(&graph, candidate) - first, count));
        if (start < count) // of the rows that start in one place, all but the last are empty
            atomicMax(starts + start, int(candidate));
        const int last = __shfl_sync(all_lanes, start, warp_size - 1);
        if (last == count)
            break;
        next += warp_size;
        if (__all_sync(all_lanes, start == last))
            next = row_of_entry(graph, first + last, int(next - 1));
    }
    __syncwarp();
    int latest = 0;
    for (int k = 0; k < run_entries; k++)
        rows[k] = latest = max(latest, own[k]);
    const unsigned earlier = __ballot_sync(all_lanes, latest > 0) & ((1U << lane_index()) - 1);
    const int inherited = __shfl_sync(all_lanes, latest, warp_size - 1 - __clz(earlier));
    for (int &each : rows)
        each = max(each, earlier ? inherited : row);
    row = __shfl_sync(all_lanes, rows[run_entries - 1], warp_size - 1);
}

// Calls visit(entry, row, column) for every entry. Each warp walks an equal stretch of the entries,
// whatever their rows, so it searches only once.
template <class Visit>
__device__ void for_each_entry(const ms_graph &graph, Visit visit) {
    constexpr int stride = warp_size * run_entries;
    const int64_t stretch =
        ms_round_up(ms_divide_up(graph.entries, thread_count() / warp_size), stride);
    const int64_t begin = thread_index() / warp_size * stretch;
    const int64_t end = ms_min(begin + stretch, graph.entries);
    if (begin >= end)
        return;
    int row = row_of_entry(graph, begin, 0);
    for (int64_t first = begin; first < end; first += stride) {
        const int count = int(ms_min(end - first, stride)), own = lane_index() * run_entries;
        const char *step = static_cast<const char *>(graph.columns) + first * graph.column_width;
        int columns[run_entries], rows[run_entries];
        for (int k = 0; k < run_entries; k++)
            columns[k] = read_column(step, graph.column_width, min(own + k, count - 1));
        find_rows(graph, first, count, row, rows);
#pragma unroll
        for (int k = 0; k < run_entries; k++)
            if (own + k < count)
                visit(first + own + k, rows[k], columns[k]);
    }
}

// Each is one step of a job. Given an arena with no memory and no GPU, it only lays its scratch
// out.
cudaError_t color_in_order(const ms_gpu *gpu, const ms_graph_job &job, Arena &arena);
cudaError_t run_round(const ms_gpu *gpu, const ms_graph_job &job, Arena &arena);

} // namespace ms
