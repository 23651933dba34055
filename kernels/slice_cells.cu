// Slices and lookups in which each cell finds its own value: by its column in a dense row, and by a
// search in a sparse one.
#include "kernels/search.cuh"
#include "kernels/slice.cuh"
#include "kernels/transform.cuh"

namespace ms {
namespace {

// Cells of one row that a thread takes, to share the work of finding the row.
constexpr int thread_cells = 4;

// A team of neighbouring threads takes a strip of a row, and its threads take turns along it.
template <class Op, bool dense>
__global__ void fill_cells(const __grid_constant__ ms_slice_job job, Divisor row_threads,
                           int team) {
    const ms_region &region = job.region;
    const Quotient at = row_threads.divide(thread_index());
    const int64_t i = at.whole;
    if (i >= region.rows.count)
        return;
    const int member = int(at.rest) & (team - 1), width = Op::width(job.transform);
    const int64_t first = (at.rest - member) * thread_cells + member;
    const ms_row row = ms_view_row(&region.matrix, ms_axis_at(&region.rows, i), width);

    int64_t given[thread_cells];
    int entries[thread_cells];
    typename Op::Raw bits[thread_cells];
    for (int k = 0; k < thread_cells; k++)
        given[k] = ms_axis_given(&region.cols, ms_min(first + k * team, region.cols.count - 1));
#pragma unroll
    for (int k = 0; k < thread_cells; k++) {
        const int64_t column = first + k * team < region.cols.count && row.length > 0
                                   ? ms_axis_check(&region.cols, given[k])
                                   : -1;
        entries[k] = dense ? int(column) : find_alone(row, column, int(region.matrix.cols));
        bits[k] = entries[k] < 0 ? 0 : Op::read(row.values, width, entries[k]);
    }
    auto *out = static_cast<typename Op::Cell *>(job.out) + i * job.out_stride;
#pragma unroll
    for (int k = 0; k < thread_cells; k++) {
        const int64_t j = first + k * team;
        if (j < region.cols.count)
            __stcs(out + j, entries[k] < 0 ? Op::unstored(job.transform, int(j))
                                           : Op::stored(job.transform, bits[k], i, int(j)));
    }
}

__global__ void look_up(const __grid_constant__ ms_slice_job job, int width) {
    const ms_region &region = job.region;
    const int64_t k = thread_index();
    if (k >= region.rows.count)
        return;
    const ms_row row = ms_view_row(&region.matrix, ms_axis_at(&region.rows, k), width);
    const int entry = find_alone(row, ms_axis_at(&region.cols, k), int(region.matrix.cols));
    ms_bits_store(job.out, width, k, entry < 0 ? 0 : read_bits<uint64_t>(row.values, width, entry));
}

} // namespace

cudaError_t slice_by_cells(const ms_gpu &gpu, const ms_slice_job &job) {
    const bool dense = job.region.matrix.dense;
    const int64_t cols = job.region.cols.count;
    // A thread's searches follow one another, so they get as many threads as a team can have.
    const int64_t wanted = dense ? ms_divide_up(cols, thread_cells) : cols;
    const int team = int(ms_min(int64_t{1} << ms_bit_width(wanted - 1), warp_size));
    const Divisor row_threads(ms_divide_up(cols, team * thread_cells) * team);
    const Grid grid = grid_over(job.region.rows.count * row_threads.value());
    return with_transform(job.transform, [&](auto op) {
        using Op = decltype(op);
        return launch(gpu, dense ? fill_cells<Op, true> : fill_cells<Op, false>, grid, job,
                      row_threads, team);
    });
}

} // namespace ms

cudaError_t ms_launch_lookup(const ms_gpu *gpu, const ms_slice_job *job) {
    return ms::launch(*gpu, ms::look_up, ms::grid_over(job->region.rows.count), *job,
                      ms_width(job->region.matrix.dtype));
}
