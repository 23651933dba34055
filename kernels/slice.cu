#include "kernels/slice.cuh"

namespace {

// A search costs about as much as reading this many entries in a row.
constexpr float entries_per_search = 24;

// Whether reading every entry that might be selected is cheaper than a search for each cell.
bool entries_are_few(const ms_slice_job &job) {
    const ms_region &region = job.region;
    if (region.cols.count <= 2) // a run takes two searches per row
        return false;
    if (region.rows.count * region.cols.count <= ms::cells_done_at_once)
        return false;
    const float density = region.matrix.mean_row_entries / float(region.matrix.cols);
    if (!region.cols.list)
        return density * float(ms_max(region.cols.step, -region.cols.step)) <= entries_per_search;
    const int64_t run_cells = ms::listed_run_bytes / ms_width(job.transform.to);
    const int64_t cells =
        region.map.rising ? region.cols.count : ms_min(region.cols.count, run_cells);
    return density * float(region.map.highest - region.map.lowest) <= entries_per_search * cells;
}

} // namespace

cudaError_t ms_launch_slice(const ms_gpu *gpu, const ms_slice_job *job) {
    const bool dense = job->region.matrix.dense;
    if (dense && ms_axis_is_run(&job->region.cols) && ms_transform_moves(&job->transform))
        return ms::slice_by_copying(*gpu, *job);
    if (!dense && entries_are_few(*job))
        return ms::slice_by_runs(*gpu, *job);
    return ms::slice_by_cells(*gpu, *job);
}
