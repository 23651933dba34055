#include "kernels/scatter/scatter.cuh"

namespace {

// Sorting has a price for each index and a fixed one; atomics have a price for each value. So
// atomics win on narrow rows and on small jobs. Neither minds how the indices are distributed.
bool atomics_win(const ms_scatter_job &job) {
    constexpr int64_t widest_row_bytes = 32, most_small_bytes = 8 << 20;
    const int width = ms_width(job.table.dtype);
    const int64_t row_bytes = job.table.cols * width;
    const bool order_matters = job.repeatable && ms_is_floating(job.table.dtype);
    const bool possible = ms_scatter_adds(&job) && width >= 4 && !order_matters &&
                          !job.table.over_bus && job.indices.length * job.table.cols < UINT32_MAX;
    return possible &&
           (row_bytes <= widest_row_bytes || job.indices.count * row_bytes <= most_small_bytes);
}

} // namespace

int64_t ms_scatter_workspace(const ms_scatter_job *job) {
    return atomics_win(*job) ? 0 : ms::folding_workspace(*job);
}

cudaError_t ms_launch_scatter(const ms_gpu *gpu, const ms_scatter_job *job) {
    return atomics_win(*job) ? ms::scatter_by_atomics(*gpu, *job)
                             : ms::scatter_by_folding(*gpu, *job, gpu->workspace);
}
