// Long sparse rows, each scaled to its sum, to the dense cells of rising columns.
//
// A block takes a row, or if rows are few a piece of one. It sends for all of the row's entries at
// once, adds them up, and then reads them again from the cache, so memory is read once and nothing
// is searched for. Its warps put the entries in a tile that slides along the result. A warp that
// has an entry beyond the tile holds its batch until the tile gets there.
#include "kernels/slice/block_row.cuh"
#include "kernels/slice/slice.cuh"

namespace ms {
namespace {

// This thread's share of the row's sum.
template <class Real>
__device__ double add_up(const ms_slice_job &job, const ms_row &row) {
    const ms_region &region = job.region;
    const bool selective =
        !job.normalization.all_columns && region.cols.count != region.matrix.cols;
    double sum = 0;
    for (Batches batches(row); !batches.finished();) {
        const auto entries = batches.take();
        Real values[row_lane_entries];
        int positions[row_lane_entries] = {};
        entries.read_values(region, values);
        if (selective)
            entries.find(region, positions);
#pragma unroll
        for (int k = 0; k < row_lane_entries; k++)
            sum += positions[k] >= 0 ? values[k] : 0;
    }
    return sum;
}

template <class Op>
__global__ void __launch_bounds__(most_block_threads)
    build_rows(const __grid_constant__ ms_slice_job job, const __grid_constant__ RowPieces pieces,
               int stripes) {
    extern __shared__ uint4 shared[];
    __shared__ ms_row row;
    using Real = typename Op::Real;
    const ms_region &region = job.region;
    const Run run = pieces.locate(region);
    request_row(region, run.first_row, pieces.width, row);
    RowTile<Op> tile(job, run, nullptr, held_in_register(shared), stripes);
    const Real factor = block_factor<Op>(job, run, add_up<Real>(job, row));

    // The batch that the warp holds.
    constexpr int nowhere = INT32_MIN / 2;
    int positions[row_lane_entries], last = -1;
    typename Op::Cell cells[row_lane_entries];
    for (Batches batches(row); !tile.finished(); tile.advance()) {
        for (bool holds = last >= 0;; holds = true) {
            if (holds)
#pragma unroll
                for (int k = 0; k < row_lane_entries; k++)
                    tile.put(tile.place(0, positions[k]), cells[k]);
            if (tile.is_past(tile.place(0, last)) || batches.finished())
                break;
            const auto entries = batches.take();
            Real values[row_lane_entries];
            entries.read_values(region, values);
            entries.find(region, positions);
            Op::cells_of(job.transform, factor, values, positions, cells);
#pragma unroll
            for (int &position : positions) {
                last = max(last, position);
                position = position < 0 ? nowhere : position;
            }
            last = warp_max(last);
        }
        if (row.length < 0)
            mark_bad_cells<Op>(job, run, true, tile);
    }
}

} // namespace

cudaError_t slice_by_rows(const ms_gpu &gpu, const ms_slice_job &job) {
    // A larger tile would leave room for fewer blocks than their registers do.
    constexpr int sliding_stripes = 10;
    const RowPieces pieces(gpu, job, 1);
    const int threads =
        choose_row_threads(gpu, job.region, int64_t{pieces.cols} * ms_width(job.transform.to));
    const int stripes = int(ms_min(ms_min(pieces.stripes(job, threads), sliding_stripes),
                                   default_shared_bytes / (threads * slot_bytes)));
    const Grid grid{pieces.blocks(job.region), threads, stripes * threads * slot_bytes};
    return with_normalization(job, [&](auto op) {
        if constexpr (decltype(op)::computes)
            return launch(gpu, build_rows<decltype(op)>, grid, job, pieces, stripes);
        else
            return cudaErrorInvalidValue;
    });
}

} // namespace ms
