// The ways to make a dense slice. slice.cu chooses among them.
#pragma once

#include "kernels/common/primitives.cuh"

namespace ms {

// With a list of columns, the most of a row's result that one warp builds at once.
constexpr int listed_run_bytes = 16 << 10;

// The same for one block.
constexpr int listed_piece_bytes = 40 << 10;

// So few searches all wait together, and the shorter kernel is then the faster.
constexpr int64_t cells_done_at_once = 2048;

// A warp's tile has room for 32 such rows.
constexpr int narrow_row_bytes = 256;

// Whether a narrow slice does best to read its entries as they lie, and find the row of each.
inline bool is_read_in_order(const ms_region &region) {
    constexpr float most_row_entries = 3;
    return ms_axis_is_run(&region.rows) && region.matrix.mean_row_entries <= most_row_entries;
}

// Reads entries, and puts each in its cell. The result is more than two columns wide.
cudaError_t slice_by_runs(const ms_gpu &gpu, const ms_slice_job &job);

// The same for a run of columns that takes at most `narrow_row_bytes` of each row.
cudaError_t slice_by_bands(const ms_gpu &gpu, const ms_slice_job &job);

// These two read all of each sparse row, and do the job's normalization. The first is for rising
// columns and a job that has one, and the second for any list. If the job has packed rows they
// write only those, and the first takes any range, with or without a normalization.
cudaError_t slice_by_rows(const ms_gpu &gpu, const ms_slice_job &job);
cudaError_t slice_by_list(const ms_gpu &gpu, const ms_slice_job &job);

// Looks for the entry of each cell.
cudaError_t slice_by_cells(const ms_gpu &gpu, const ms_slice_job &job);

// Copies a run of columns from dense rows, bit for bit.
cudaError_t slice_by_copying(const ms_gpu &gpu, const ms_slice_job &job);

} // namespace ms
