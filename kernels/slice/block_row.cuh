// What the kernels share in which a block reads all of one sparse row.
#pragma once

#include "kernels/slice/cell.cuh"
#include "kernels/slice/row_readers.cuh"
#include "kernels/slice/tile.cuh"

namespace ms {

template <class Op>
using RowTile = Tile<Op, 0, ByBlock>;

// How the result is cut. A block takes a piece of one row.
struct RowPieces {
    // Into at least `count` pieces, and into more if rows are so few that processors would be idle.
    RowPieces(const ms_gpu &gpu, const ms_slice_job &job, int64_t count)
        : width(ms_width(job.transform.from)) {
        constexpr int64_t shortest_bytes = 16 << 10;
        const int64_t all = job.region.cols.count,
                      line_cells = line_bytes / ms_width(job.transform.to);
        count = ms_max(count, ms_min(gpu.processors / job.region.rows.count,
                                     all * ms_width(job.transform.to) / shortest_bytes));
        cols = int(ms_min(ms_round_up(ms_divide_up(all, count), line_cells), all));
        pieces = SmallDivisor(ms_divide_up(all, cols));
    }

    int64_t blocks(const ms_region &region) const { return region.rows.count * pieces.value(); }

    // The stripes of a block's tile that hold a whole piece.
    int stripes(const ms_slice_job &job, int threads) const {
        return int(ms_divide_up(int64_t{cols} * ms_width(job.transform.to) + line_bytes,
                                threads * slot_bytes));
    }

    __device__ Run locate(const ms_region &region) const {
        const auto at = pieces.divide(blockIdx.x);
        const int first_column = at.rest * cols;
        return {at.whole, 1, first_column, min(cols, int(region.cols.count) - first_column)};
    }

    SmallDivisor pieces; // of a row
    int cols;            // of a full piece
    int width;           // of a stored value
};

// Small blocks waste the fewest lanes. A large tile needs more threads to fill the processor, and
// few rows are done soonest when each warp has one batch.
inline int choose_row_threads(const ms_gpu &gpu, const ms_region &region, int64_t row_bytes) {
    constexpr int fewest = 128, threads_per_processor = 1024;
    const int64_t for_tile = ms_min(row_bytes / 256, 2 * fewest);
    const int64_t for_few = ms_min(gpu.processors * threads_per_processor / region.rows.count,
                                   int64_t(region.matrix.mean_row_entries) / 2);
    return 1 << (ms_bit_width(ms_clamp(ms_max(for_tile, for_few), fewest, most_block_threads)) - 1);
}

// The block's row scale, given each thread's share of the sum if the job normalizes.
template <class Op>
__device__ typename Op::Real block_factor(const ms_slice_job &job, const Run &run, double sum) {
    __shared__ double warp_sums[warp_size];
    using Real = typename Op::Real;
    if (Op::computes && job.normalization.target != 0)
        return Real(ms_factor_to_sum(job.normalization.target, block_sum(sum, warp_sums)));
    __syncthreads();
    return row_factor<Real>(job.transform, run.first_row);
}

// No entry leads to the cell of a bad index.
template <class Op>
__device__ void mark_bad_cells(const ms_slice_job &job, const Run &run, bool bad_row,
                               RowTile<Op> &tile) {
#pragma unroll 1
    for (int place = threadIdx.x; place < run.cols; place += blockDim.x)
        if (bad_row || ms_axis_at(&job.region.cols, run.first_column + place) < 0)
            tile.put(place, bad_cell<Op>(job));
}

// Calls `function` with the Move or Convert of a job that does its own normalization, and with a
// null pointer to its row reader. If the job has packed rows, those are the ones that it reads.
template <class Function>
cudaError_t with_row_reader(const ms_slice_job &job, Function function) {
    const bool moves = ms_transform_moves(&job.transform) && job.normalization.target == 0;
    return with_transform(job.transform, moves, [&](auto op) {
        return has_packed_rows(job.region) ? function(op, static_cast<PackedReader *>(nullptr))
                                           : function(op, static_cast<CsrReader *>(nullptr));
    });
}

} // namespace ms
