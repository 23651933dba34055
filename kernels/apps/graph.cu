// The steps before and after colouring. Those on entries split them evenly, whatever the rows.
#include "kernels/apps/graph.cuh"
#include "kernels/common/device_wide.cuh"

namespace ms {
namespace {

template <class Number>
__device__ void add_across_grid(Number *total, Number value) {
    value = warp_sum(value);
    if (lane_index() == 0 && value != 0)
        atomicAdd(atomic_word(total), value);
}

__global__ void stats(const __grid_constant__ ms_graph_job job) {
    __shared__ unsigned class_sizes[MS_DEGREE_CLASSES];
    if (threadIdx.x < MS_DEGREE_CLASSES)
        class_sizes[threadIdx.x] = 0;
    __syncthreads();
    for (int64_t vertex = thread_index(); vertex < job.graph.vertices; vertex += thread_count())
        atomicAdd(class_sizes + 32 - __clz(max(ms_graph_degree(&job.graph, vertex) - 1, 0)), 1);
    __syncthreads();
    ms_graph_stats &result = *job.stats.result;
    if (threadIdx.x < MS_DEGREE_CLASSES && class_sizes[threadIdx.x] > 0)
        atomicAdd(atomic_word(result.class_sizes + threadIdx.x), class_sizes[threadIdx.x]);

    uint64_t imbalance = 0;
    for_each_entry(job.graph, [&](int64_t, int row, int column) {
        imbalance += ms_entry_imbalance(row, column, job.stats.key);
    });
    add_across_grid(&result.imbalance, imbalance);
}

__global__ void count_reverse_edges(const __grid_constant__ ms_graph_job job) {
    for_each_entry(job.graph, [&](int64_t, int row, int column) {
        if (ms_graph_is_one_way(&job.graph, row, column))
            atomicAdd(job.symmetrize.added + column, 1);
    });
}

__global__ void write_mirrored_degrees(const __grid_constant__ ms_graph_job job) {
    const int64_t vertex = thread_index();
    if (vertex < job.graph.vertices)
        job.symmetrize.offsets[vertex] =
            ms_graph_degree(&job.graph, vertex) + job.symmetrize.added[vertex];
}

// A row keeps its own entries at its start, and the reverse edges count its end down.
__global__ void write_mirrored_columns(const __grid_constant__ ms_graph_job job) {
    const auto &symmetrize = job.symmetrize;
    for_each_entry(job.graph, [&](int64_t entry, int row, int column) {
        symmetrize.columns[symmetrize.offsets[row] + entry - ms_graph_offset(&job.graph, row)] =
            column;
        if (ms_graph_is_one_way(&job.graph, row, column))
            symmetrize
                .columns[symmetrize.offsets[column + 1] - atomicSub(symmetrize.added + column, 1)] =
                row;
    });
}

__global__ void count_conflicts(const __grid_constant__ ms_graph_job job) {
    int64_t conflicts = 0;
    for_each_entry(job.graph, [&](int64_t, int row, int column) {
        conflicts += row != column && __ldg(job.colors + row) == __ldg(job.colors + column);
    });
    add_across_grid(job.counter, conflicts);
}

__global__ void count_colors(const __grid_constant__ ms_graph_job job) {
    int highest = 0;
    for (int64_t vertex = thread_index(); vertex < job.graph.vertices; vertex += thread_count())
        highest = max(highest, job.colors[vertex]);
    highest = warp_max(highest);
    if (lane_index() == 0)
        atomicMax(atomic_word(job.counter), highest + 1);
}

__global__ void list_colors(const __grid_constant__ ms_graph_job job, uint32_t *colors,
                            uint32_t *vertices) {
    const int64_t vertex = thread_index();
    if (vertex < job.graph.vertices) {
        colors[vertex] = job.colors[vertex];
        vertices[vertex] = uint32_t(vertex);
    }
}

// Every colour is used, so each starts where the sorted colours change.
__global__ void write_groups(const __grid_constant__ ms_graph_job job, const uint32_t *colors,
                             const uint32_t *vertices) {
    const int64_t place = thread_index();
    if (place >= job.graph.vertices)
        return;
    job.group.rows[place] = vertices[place];
    if (place == 0)
        job.group.offsets[job.group.color_count] = job.graph.vertices;
    if (place == 0 || colors[place] != colors[place - 1])
        job.group.offsets[colors[place]] = place;
}

// Runs a kernel that adds to the bytes at `total`.
cudaError_t sum_up(const ms_gpu *gpu, void (*kernel)(ms_graph_job), const ms_graph_job &job,
                   void *total, size_t bytes) {
    if (!gpu)
        return cudaSuccess;
    MS_CUDA_TRY(cudaMemsetAsync(total, 0, bytes, gpu->stream));
    return launch(*gpu, kernel, grid_for_graph(*gpu, job.graph), job);
}

cudaError_t symmetrize_offsets(const ms_gpu *gpu, const ms_graph_job &job, Arena &arena) {
    const int64_t vertices = job.graph.vertices;
    const Scan scan(arena, vertices);
    if (!gpu)
        return cudaSuccess;
    MS_CUDA_TRY(
        sum_up(gpu, count_reverse_edges, job, job.symmetrize.added, vertices * sizeof(int32_t)));
    MS_CUDA_TRY(launch(*gpu, write_mirrored_degrees, grid_over(vertices), job));
    return scan.run(*gpu, job.symmetrize.offsets, nullptr);
}

cudaError_t group(const ms_gpu *gpu, const ms_graph_job &job, Arena &arena) {
    Sort<uint32_t> sort(arena, job.graph.vertices, ms_bit_width(job.group.color_count - 1));
    if (!gpu)
        return cudaSuccess;
    const Grid grid = grid_over(job.graph.vertices);
    MS_CUDA_TRY(launch(*gpu, list_colors, grid, job, sort.keys[0], sort.items[0]));
    MS_CUDA_TRY(sort.run(*gpu));
    return launch(*gpu, write_groups, grid, job, sort.keys[0], sort.items[0]);
}

cudaError_t run_step(const ms_gpu *gpu, const ms_graph_job &job, Arena &arena) {
    switch (job.step) {
    case MS_GRAPH_STATS: return sum_up(gpu, stats, job, job.stats.result, sizeof(ms_graph_stats));
    case MS_GRAPH_SYMMETRIZE_OFFSETS: return symmetrize_offsets(gpu, job, arena);
    case MS_GRAPH_SYMMETRIZE_COLUMNS:
        return gpu ? launch(*gpu, write_mirrored_columns, grid_for_graph(*gpu, job.graph), job)
                   : cudaSuccess;
    case MS_GRAPH_COUNT_CONFLICTS:
        return sum_up(gpu, count_conflicts, job, job.counter, sizeof *job.counter);
    case MS_GRAPH_COLOR_IN_ORDER: return color_in_order(gpu, job, arena);
    case MS_GRAPH_VERTEX_ROUND:
    case MS_GRAPH_EDGE_ROUND:
    case MS_GRAPH_EDGE_FINISH: return run_round(gpu, job, arena);
    case MS_GRAPH_COUNT_COLORS:
        return sum_up(gpu, count_colors, job, job.counter, sizeof *job.counter);
    case MS_GRAPH_GROUP: return group(gpu, job, arena);
    }
    return cudaErrorInvalidValue;
}

} // namespace
} // namespace ms

using namespace ms;

int64_t ms_graph_workspace(const ms_graph_job *job) {
    Arena arena(nullptr);
    (void)run_step(nullptr, *job, arena);
    return arena.bytes();
}

cudaError_t ms_launch_graph(const ms_gpu *gpu, const ms_graph_job *job) {
    Arena arena(gpu->workspace);
    return run_step(gpu, *job, arena);
}
