// Long sparse rows, each scaled to its sum, to the dense cells of rising columns.
//
// A block takes a row, or if rows are few a piece of one. It sends for all of the row's entries at
// once, adds them up, and then reads them again from the cache, so memory is read once and nothing
// is searched for. Its warps put the entries in a tile that slides along the result. A warp that
// has an entry beyond the tile holds its batch until the tile gets there.
//
// Packed rows come here for any range of columns, scaled or not. A block decodes only the segments
// of its piece. If the columns fall, the pieces are so small that the tile need not slide.
#include "kernels/slice/block_row.cuh"
#include "kernels/slice/slice.cuh"

namespace ms {
namespace {

// This thread's share of the row's sum.
template <class Real, class Reader>
__device__ double add_up(const ms_slice_job &job, const Reader &row) {
    const ms_region &region = job.region;
    const bool selective =
        !job.normalization.all_columns && region.cols.count != region.matrix.cols;
    double sum = 0;
    for (typename Reader::Batches batches(row, region); !batches.finished();) {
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

struct Layout {
    RowPieces pieces;
    int stripes, cache_bytes; // of the tile, and of the reader's cache after it
};

template <class Op, class Reader>
__global__ void __launch_bounds__(most_block_threads)
    build_rows(const __grid_constant__ ms_slice_job job, const __grid_constant__ Layout layout) {
    extern __shared__ uint4 shared[];
    __shared__ Reader row;
    using Real = typename Op::Real;
    const ms_region &region = job.region;
    const Run run = layout.pieces.locate(region);
    row.request(region, run.first_row, layout.pieces.width,
                {shared + layout.stripes * blockDim.x, layout.cache_bytes});
    RowTile<Op> tile(job, run, nullptr, held_in_register(shared), layout.stripes);
    if (row.is_foreign())
        return;
    const bool sums = !Reader::packed || (Op::computes && job.normalization.target != 0);
    const Real factor = block_factor<Op>(job, run, sums ? add_up<Real>(job, row) : 0);
    typename Reader::Batches batches(row, region);
    if constexpr (Reader::packed)
        batches.keep_to(ms_region_span(&region, run.first_column, run.first_column + run.cols));

    // The batch that the warp holds.
    constexpr int nowhere = INT32_MIN / 2;
    int positions[row_lane_entries], last = -1;
    typename Op::Cell cells[row_lane_entries];
    for (; !tile.finished(); tile.advance()) {
        for (bool holds = last >= 0;; holds = true) {
            if (holds)
#pragma unroll
                for (int k = 0; k < row_lane_entries; k++)
                    tile.put(tile.place(0, positions[k]), cells[k]);
            if (tile.is_past(tile.place(0, last)) || batches.finished())
                break;
            const auto entries = batches.take();
            typename Op::Value values[row_lane_entries];
            entries.read_values(region, values);
            entries.find(region, positions);
            Op::cells_of(job.transform, factor, values, positions, cells);
#pragma unroll
            for (int &position : positions) {
                if (Reader::packed && position >= run.first_column + run.cols)
                    position = -1;
                last = max(last, position);
                position = position < 0 ? nowhere : position;
            }
            last = warp_max(last);
        }
        if (row.is_bad())
            mark_bad_cells<Op>(job, run, true, tile);
    }
}

} // namespace

cudaError_t slice_by_rows(const ms_gpu &gpu, const ms_slice_job &job) {
    // A larger tile would leave room for fewer blocks than their registers do.
    constexpr int sliding_stripes = 10;
    // The first fits the smallest tile.
    constexpr int falling_piece_bytes = 8 << 10, sliding_piece_bytes = 1 << 20;
    const ms_region &region = job.region;
    const int64_t width = ms_width(job.transform.to);
    const bool falls = !region.cols.list && region.cols.step < 0;
    const RowPieces pieces(
        gpu, job,
        ms_divide_up(region.cols.count * width, falls ? falling_piece_bytes : sliding_piece_bytes));
    const int threads = choose_row_threads(gpu, region, pieces.cols * width);
    return with_row_reader(job, [&](auto op, auto *reader) {
        using Op = decltype(op);
        using Reader = std::remove_pointer_t<decltype(reader)>;
        const int cache_bytes = Reader::cache_bytes(region), stripe = threads * slot_bytes;
        const int stripes = int(ms_min(ms_min(pieces.stripes(job, threads), sliding_stripes),
                                       (default_shared_bytes - cache_bytes) / stripe));
        const Grid grid{pieces.blocks(region), threads, stripes * stripe + cache_bytes};
        if constexpr (Op::computes || Reader::packed)
            return launch(gpu, build_rows<Op, Reader>, grid, job,
                          Layout{pieces, stripes, cache_bytes});
        else
            return cudaErrorInvalidValue;
    });
}

} // namespace ms
