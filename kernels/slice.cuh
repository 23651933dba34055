// The three ways to make a dense slice. slice.cu chooses among them.
#ifndef MS_KERNELS_SLICE_CUH
#define MS_KERNELS_SLICE_CUH

#include "kernels/primitives.cuh"

namespace ms {

// With a list of columns, the most of a row's result that one warp builds at once.
constexpr int listed_run_bytes = 16 << 10;

// So few searches all wait together, and the shorter kernel is then the faster.
constexpr int64_t cells_done_at_once = 2048;

// Reads entries, and puts each in its cell. The result is more than two columns wide.
cudaError_t slice_by_runs(const ms_gpu &gpu, const ms_slice_job &job);

// Looks for the entry of each cell.
cudaError_t slice_by_cells(const ms_gpu &gpu, const ms_slice_job &job);

// Copies a run of columns from dense rows, bit for bit.
cudaError_t slice_by_copying(const ms_gpu &gpu, const ms_slice_job &job);

} // namespace ms

#endif
