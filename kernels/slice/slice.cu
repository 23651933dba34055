#include "kernels/slice/slice.cuh"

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

bool is_narrow(const ms_slice_job &job) {
    // A lane walks its row alone. With more entries, or a search for two, teams do better.
    constexpr float most_walked_entries = 16, most_searched_entries = 1.5F;
    const ms_region &region = job.region;
    const int64_t cols = region.cols.count;
    if (!ms_axis_is_run(&region.cols) || cols * ms_width(job.transform.to) > ms::narrow_row_bytes ||
        region.rows.count * cols <= ms::cells_done_at_once || region.matrix.over_bus)
        return false;
    if (ms::is_read_in_order(region))
        return true;
    const float entries = region.matrix.mean_row_entries * float(cols) / float(region.matrix.cols);
    return region.cols.start == 0 ? entries <= most_walked_entries
                                  : cols > 2 && entries <= most_searched_entries;
}

} // namespace

cudaError_t ms_launch_slice(const ms_gpu *gpu, const ms_slice_job *job) {
    const bool dense = job->region.matrix.dense;
    if (dense && ms_axis_is_run(&job->region.cols) && ms_transform_moves(&job->transform))
        return ms::slice_by_copying(*gpu, *job);
    if (!dense && is_narrow(*job))
        return ms::slice_by_bands(*gpu, *job);
    if (!dense && entries_are_few(*job))
        return ms::slice_by_runs(*gpu, *job);
    return ms::slice_by_cells(*gpu, *job);
}
