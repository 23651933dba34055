// What the kernels on graphs share.
#ifndef MS_KERNELS_GRAPH_CUH
#define MS_KERNELS_GRAPH_CUH

#include "base/coloring.h"
#include "kernels/primitives.cuh"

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

// A grid for `for_each_entry` and for a loop over the vertices: what the device holds at once.
inline Grid grid_for_graph(const ms_gpu &gpu, const ms_graph &graph) {
    const int64_t threads = ms_max(graph.entries / run_entries, graph.vertices);
    return {ms_min(grid_over(threads).blocks, 8 * gpu.processors)};
}

// Calls visit(entry, row, column) for every entry. Each warp walks an equal stretch of the entries,
// whatever their rows, so it searches far only once.
template <class Visit>
__device__ void for_each_entry(const ms_graph &graph, Visit visit) {
    constexpr int stride = warp_size * run_entries;
    const int64_t stretch =
        ms_round_up(ms_divide_up(graph.entries, thread_count() / warp_size), stride);
    const int64_t begin = thread_index() / warp_size * stretch;
    const int64_t end = ms_min(begin + stretch, graph.entries);
    int row = -1;
    int64_t row_end = 0;
    for (int64_t first = begin + lane_index() * run_entries; first < end; first += stride) {
        const int count = int(ms_min(end - first, run_entries));
        const char *run = static_cast<const char *>(graph.columns) + first * graph.column_width;
        int columns[run_entries];
        for (int k = 0; k < run_entries; k++)
            columns[k] = read_column(run, graph.column_width, min(k, count - 1));
#pragma unroll
        for (int k = 0; k < run_entries; k++) {
            if (k >= count)
                break;
            if (first + k >= row_end) {
                row = row_of_entry(graph, first + k, row + 1);
                row_end = ms_graph_offset(&graph, row + 1);
            }
            visit(first + k, row, columns[k]);
        }
    }
}

// CUDA's 64-bit atomics take only unsigned long long.
template <class Number>
__device__ unsigned long long *atomic_word(Number *number) {
    static_assert(sizeof(Number) == 8);
    return reinterpret_cast<unsigned long long *>(number);
}

// Each is one step of a job. Given an arena with no memory and no GPU, it only lays its scratch
// out.
cudaError_t color_in_order(const ms_gpu *gpu, const ms_graph_job &job, Arena &arena);
cudaError_t run_round(const ms_gpu *gpu, const ms_graph_job &job, Arena &arena);

} // namespace ms

#endif
