// Choosing how to make a dense slice.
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

// Whether it is best to give each row to a block that reads all of it.
bool reads_whole_rows(const ms_slice_job &job) {
    // Shorter rows would leave most of a block idle, and longer ones need several.
    constexpr float fewest_entries = 192, most_entries = 32768;
    // Larger results are worth their searches, and are cut finely enough to fill the device. Each
    // piece of a list reads the whole row.
    const int64_t longest_row_bytes = job.region.cols.list ? 8 * ms::listed_piece_bytes : 1 << 20;
    const ms_region &region = job.region;
    const ms_axis &cols = region.cols;
    const float entries = region.matrix.mean_row_entries;
    if (!region.matrix.sparse || entries < fewest_entries || entries > most_entries ||
        (!cols.list && cols.step < 0) ||
        cols.count * ms_width(job.transform.to) > longest_row_bytes)
        return false;
    const int64_t span =
        cols.list ? region.map.highest - region.map.lowest : cols.count * cols.step;
    const bool wide = 2 * span >= region.matrix.cols;
    if (job.normalization.target != 0)
        return wide || job.normalization.all_columns;
    return cols.list && wide && entries_are_few(job);
}

// Of those two methods. A long list has most entries queued, and a large tile, so sliding along it
// is better where that can be done.
bool suits_queue(const ms_slice_job &job) {
    const ms_region &region = job.region;
    const bool can_slide =
        job.normalization.target != 0 && (!region.cols.list || region.map.rising);
    return !can_slide || (region.cols.list &&
                          region.cols.count * ms_width(job.transform.to) <= ms::listed_run_bytes);
}

cudaError_t slice_scaled(const ms_gpu &gpu, const ms_slice_job &job) {
    const bool dense = job.region.matrix.dense;
    if (dense && ms_axis_is_run(&job.region.cols) && ms_transform_moves(&job.transform))
        return ms::slice_by_copying(gpu, job);
    if (!dense && is_narrow(job))
        return ms::slice_by_bands(gpu, job);
    if (!dense && entries_are_few(job))
        return ms::slice_by_runs(gpu, job);
    return ms::slice_by_cells(gpu, job);
}

// For the other methods, a reduction first turns the normalization into a row scale.
struct RowFactors {
    RowFactors(const ms_slice_job &job, void *workspace)
        : arena(workspace), sums(ms_normalizing_job(&job.region, &job.transform, &job.normalization,
                                                    arena.take<double>(job.region.rows.count))),
          sums_workspace(arena.take<char>(ms_reduce_workspace(&sums))) {}

    ms::Arena arena;
    ms_reduce_job sums;
    void *sums_workspace;
};

// Packed rows are written as if they were empty.
cudaError_t slice_plain(const ms_gpu &gpu, ms_slice_job job) {
    job.region.matrix.layouts &= MS_PLAIN_BLOCKS;
    if (reads_whole_rows(job))
        return (suits_queue(job) ? ms::slice_by_list : ms::slice_by_rows)(gpu, job);
    if (job.normalization.target == 0)
        return slice_scaled(gpu, job);
    const RowFactors factors(job, gpu.workspace);
    ms_gpu for_sums = gpu;
    for_sums.workspace = factors.sums_workspace;
    MS_CUDA_TRY(ms_launch_reduce(&for_sums, &factors.sums));
    job.transform.row_scale = {factors.sums.rows.sums, true};
    return slice_scaled(gpu, job);
}

cudaError_t slice_packed(const ms_gpu &gpu, const ms_slice_job &job) {
    const ms_region &region = job.region;
    const bool queues = region.cols.list &&
                        (!region.map.rising ||
                         region.cols.count * ms_width(job.transform.to) <= ms::listed_run_bytes);
    return (queues ? ms::slice_by_list : ms::slice_by_rows)(gpu, job);
}

} // namespace

int64_t ms_slice_workspace(const ms_slice_job *job) {
    if (job->normalization.target == 0 || reads_whole_rows(*job) ||
        job->region.matrix.layouts == MS_PACKED_BLOCKS)
        return 0;
    return RowFactors(*job, nullptr).arena.bytes();
}

cudaError_t ms_launch_slice(const ms_gpu *gpu, const ms_slice_job *job) {
    const int layouts = job->region.matrix.layouts;
    if (layouts != MS_PACKED_BLOCKS)
        MS_CUDA_TRY(slice_plain(*gpu, *job));
    return layouts & MS_PACKED_BLOCKS ? slice_packed(*gpu, *job) : cudaSuccess;
}
