// One cell of a dense slice, made by one thread.
#pragma once

#include "kernels/common/search.cuh"
#include "kernels/common/transform.cuh"

namespace ms {

template <class Cell>
__device__ void write_cell(const ms_slice_job &job, int64_t i, int j, Cell cell) {
    __stcs(static_cast<Cell *>(job.out) + i * job.out_stride + j, cell);
}

// The cell whose row or column is a bad index.
template <class Op>
__device__ typename Op::Cell bad_cell(const ms_slice_job &job) {
    return typename Op::Cell(ms_bad_index_bits(job.transform.to));
}

// Searches a sparse row for the entry of the result's cell (i, j), and writes the cell.
template <class Op, int probes>
__device__ void search_cell(const ms_slice_job &job, int64_t i, int j) {
    const ms_region &region = job.region;
    const int width = Op::width(job.transform);
    const int64_t row_index = ms_axis_at(&region.rows, i);
    const ms_row row = ms_view_row(&region.matrix, row_index, width);
    const int column = int(ms_axis_at(&region.cols, j));
    if (row_index < 0 || column < 0)
        return write_cell(job, i, j, bad_cell<Op>(job));
    const int entry = find_alone<probes>(row, column, int(region.matrix.cols));
    const typename Op::Raw bits = entry < 0 ? 0 : Op::read(row.values, width, entry);
    write_cell(job, i, j,
               entry < 0 ? Op::unstored(job.transform, j) : Op::stored(job.transform, bits, i, j));
}

} // namespace ms
