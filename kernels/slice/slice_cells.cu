// Slices and lookups in which each cell finds its own value: by its column in a dense row, and by a
// search in a sparse one.
#include "kernels/common/entries.cuh"
#include "kernels/slice/cell.cuh"
#include "kernels/slice/slice.cuh"

namespace ms {
namespace {

// Cells of one dense row that a thread takes, to share the work of finding the row.
constexpr int thread_cells = 4;

// A team of neighbouring threads takes a strip of a row, and its threads take turns along it.
template <class Op>
__global__ void pick_cells(const __grid_constant__ ms_slice_job job, const DenseRows rows,
                           Divisor row_threads, int team) {
    const ms_region &region = job.region;
    const Quotient at = row_threads.divide(thread_index());
    if (at.whole >= region.rows.count)
        return;
    const unsigned member = unsigned(at.rest) & (team - 1), cols = unsigned(region.cols.count);
    const unsigned first = (unsigned(at.rest) - member) * thread_cells + member;
    int64_t row[] = {at.whole}, columns[thread_cells];
    for (int k = 0; k < thread_cells; k++)
        columns[k] = min(first + k * team, cols - 1);
    resolve(region.rows, row);
    resolve(region.cols, columns);

    const char *values = rows.at(region.matrix, row[0]);
    typename Op::Raw bits[thread_cells];
    for (int k = 0; k < thread_cells; k++)
        bits[k] =
            (row[0] | columns[k]) < 0 ? 0 : Op::read(values, Op::width(job.transform), columns[k]);
#pragma unroll
    for (int k = 0; k < thread_cells; k++)
        if (const unsigned j = first + k * team; j < cols)
            write_cell(job, at.whole, j,
                       (row[0] | columns[k]) < 0 ? bad_cell<Op>(job)
                                                 : Op::stored(job.transform, bits[k], at.whole, j));
}

// A run of dense cells needs no indices, and a warp converts a long strip of it at once.
constexpr int strip_lane_cells = 8, strip_cells = strip_lane_cells * warp_size;

template <class Op>
__global__ void convert_strips(const __grid_constant__ ms_slice_job job, const DenseRows rows,
                               Divisor row_strips) {
    const ms_region &region = job.region;
    const Quotient at = row_strips.divide(thread_index() / warp_size);
    if (at.whole >= region.rows.count)
        return;
    const int64_t index = ms_axis_at(&region.rows, at.whole);
    const ms_row row{nullptr, index < 0 ? nullptr : rows.at(region.matrix, index), 0, 0};
    const unsigned first = unsigned(at.rest) * strip_cells + lane_index();
    const Entries<strip_lane_cells> entries(row, first, warp_size, unsigned(region.cols.count));
    typename Op::Value values[strip_lane_cells] = {};
    typename Op::Cell cells[strip_lane_cells];
    int positions[strip_lane_cells];
    if (index >= 0)
        entries.read_values(region, values);
    entries.find(region, positions);
    Op::cells_of(job.transform, row_factor<typename Op::Real>(job.transform, at.whole), values,
                 positions, cells);
    auto *out = static_cast<typename Op::Cell *>(job.out) + at.whole * job.out_stride + first;
#pragma unroll
    for (int k = 0; k < strip_lane_cells; k++)
        if (entries.has(k))
            __stcs(out + k * warp_size, index < 0 ? bad_cell<Op>(job) : cells[k]);
}

// A thread to a cell. It does little but wait for memory, so as many as possible should be
// resident. More probes in a round save time until memory is busy, and then cost some.
template <class Op, int probes>
__global__ void __launch_bounds__(block_threads,
                                  blocks_that_fit(block_threads, Op::computes ? 4 : 8))
    search_cells(const __grid_constant__ ms_slice_job job, Divisor cols) {
    const Quotient at = cols.divide(thread_index());
    if (at.whole < job.region.rows.count)
        search_cell<Op, probes>(job, at.whole, int(at.rest));
}

__global__ void look_up(const __grid_constant__ ms_slice_job job, int width) {
    const ms_region &region = job.region;
    const int64_t k = thread_index();
    if (k >= region.rows.count)
        return;
    const int64_t i = ms_axis_at(&region.rows, k), j = ms_axis_at(&region.cols, k);
    const ms_row row = ms_view_row(&region.matrix, i, width);
    const int entry = find_alone(row, int(j), int(region.matrix.cols));
    const uint64_t absent = (i | j) < 0 ? ms_bad_index_bits(region.matrix.dtype) : 0;
    ms_bits_store(job.out, width, k,
                  entry < 0 ? absent : read_bits<uint64_t>(row.values, width, entry));
}

// After that one, which takes packed rows for empty.
__global__ void look_up_packed(const __grid_constant__ ms_slice_job job, int width) {
    if (thread_index() < job.region.rows.count)
        ms_look_up_packed(&job, thread_index(), width);
}

} // namespace

cudaError_t slice_by_cells(const ms_gpu &gpu, const ms_slice_job &job) {
    const int64_t rows = job.region.rows.count, cols = job.region.cols.count;
    const int team = int(ms_min(1 << ms_bit_width((cols - 1) / thread_cells), warp_size));
    const Divisor row_threads(ms_divide_up(cols, team * thread_cells) * team);
    return with_transform(job.transform, [&](auto op) {
        using Op = decltype(op);
        if (!job.region.matrix.dense)
            return launch(
                gpu, rows * cols <= cells_done_at_once ? search_cells<Op, 4> : search_cells<Op, 2>,
                grid_over(rows * cols), job, Divisor(cols));
        if constexpr (Op::computes) {
            const Divisor strips(ms_divide_up(cols, strip_cells));
            if (ms_axis_is_run(&job.region.cols) && cols >= strip_cells / 2)
                return launch(gpu, convert_strips<Op>, grid_over(rows * strips.value() * warp_size),
                              job, DenseRows(job.region.matrix), strips);
        }
        return launch(gpu, pick_cells<Op>, grid_over(rows * row_threads.value()), job,
                      DenseRows(job.region.matrix), row_threads, team);
    });
}

} // namespace ms

cudaError_t ms_launch_lookup(const ms_gpu *gpu, const ms_slice_job *job) {
    const ms::Grid grid = ms::grid_over(job->region.rows.count);
    const int width = ms_width(job->region.matrix.dtype);
    MS_CUDA_TRY(ms::launch(*gpu, ms::look_up, grid, *job, width));
    return job->region.matrix.layouts & MS_PACKED_BLOCKS
               ? ms::launch(*gpu, ms::look_up_packed, grid, *job, width)
               : cudaSuccess;
}
