// Sparse rows to a narrow result, where finding a row costs more than writing it.
//
// A warp builds a band of 32 or more rows in one tile. If they are neighbours in one block and
// nearly empty, the warp reads their entries in order and each entry finds its row, so an empty row
// costs nothing. Otherwise each lane takes a row, and 32 searches wait at once.
#include "kernels/slice/cell.cuh"
#include "kernels/slice/slice.cuh"
#include "kernels/slice/tile.cuh"

namespace ms {
namespace {

constexpr int block_warps = 4;

// Entries that a lane has in flight.
constexpr int lane_entries = 4;

// A band whose rows have more than this in the mean is left to the lanes.
constexpr int crowded_row_entries = 8;

template <class Op>
class Band {
public:
    __device__ Band(const ms_slice_job &job, const Run &run, Tile<Op, 0> &tile)
        : job_(job), region_(job.region), run_(run), tile_(tile), width_(Op::width(job.transform)) {
    }

    // Returns false, having done nothing, if the rows are crowded or lie in several blocks.
    __device__ bool read_in_order(int lane_rows) {
        const int64_t top = region_.rows.start + run_.first_row;
        const ms_block_view block = ms_view_block(&region_.matrix, top + run_.rows - 1);
        if (block.layout != MS_LAYOUT_CSR || block.first_row > top)
            return false;
        const auto offset = [&](int r) {
            return ms_block_offset(&block, top - block.first_row + min(r, run_.rows));
        };
        const int64_t share_begin = offset(lane_index() * lane_rows), end = offset(run_.rows);
        const int64_t begin = __shfl_sync(all_lanes, share_begin, 0);
        if (end - begin > run_.rows * crowded_row_entries)
            return false;

        const int count = int(end - begin), own = int(share_begin - begin);
        const ms_row entries{static_cast<const char *>(block.columns) + begin * block.column_width,
                             static_cast<char *>(block.values) + begin * width_, count,
                             block.column_width};
        if (count > lane_entries * warp_size) {
            prefetch_lines(entries.columns, count * entries.column_width, lane_index(), warp_size);
            prefetch_lines(entries.values, count * width_, lane_index(), warp_size);
        }
        for (int first = 0; first < count; first += lane_entries * warp_size) {
            unsigned positions[lane_entries];
            typename Op::Raw bits[lane_entries];
            for (int k = 0; k < lane_entries; k++) {
                const int entry = first + k * warp_size + lane_index();
                positions[k] = position(entries, entry);
                bits[k] = entry < count ? Op::read(entries.values, width_, entry) : 0;
            }
#pragma unroll
            for (int k = 0; k < lane_entries; k++) {
                if (!__any_sync(all_lanes, positions[k] < run_.cols))
                    continue;
                // First the lane whose share of the rows has the entry, then the row in that.
                const int entry = first + k * warp_size + lane_index();
                int r = 0;
                for (int step = warp_size / 2; step > 0; step /= 2)
                    r += __shfl_sync(all_lanes, own, r + step) <= entry ? step : 0;
                if (positions[k] >= run_.cols)
                    continue;
                r *= lane_rows;
                for (int step = lane_rows / 2; step > 0; step /= 2)
                    r += offset(r + step) - begin <= entry ? step : 0;
                put(r, positions[k], bits[k]);
            }
        }
        return true;
    }

    __device__ void walk_row(int r) {
        const int64_t index = ms_axis_at(&region_.rows, run_.first_row + r);
        if (index < 0)
#pragma unroll 1
            for (int j = 0; j < run_.cols; j++)
                tile_.put(tile_.place(r, j), bad_cell<Op>(job_));
        const ms_row row = ms_view_row(&region_.matrix, index, width_);
        unsigned next = rank_alone(row, int(region_.cols.start), int(region_.matrix.cols));
        for (; next < row.length; next += lane_entries) {
            unsigned positions[lane_entries];
            typename Op::Raw bits[lane_entries] = {};
            for (int k = 0; k < lane_entries; k++)
                positions[k] = position(row, next + k);
            if (run_.cols == region_.matrix.cols) { // so values need not wait for their columns
                for (int k = 0; k < lane_entries; k++)
                    if (next + k < row.length)
                        bits[k] = Op::read(row.values, width_, next + k);
            } else {
                for (int k = 0; k < lane_entries; k++)
                    if (positions[k] < run_.cols)
                        bits[k] = Op::read(row.values, width_, next + k);
            }
#pragma unroll
            for (int k = 0; k < lane_entries; k++) {
                if (positions[k] >= run_.cols)
                    return;
                put(r, positions[k], bits[k]);
            }
        }
    }

private:
    // The entry's column in the result, or a larger number if it has none.
    __device__ unsigned position(const ms_row &row, unsigned entry) const {
        if (entry >= row.length)
            return UINT32_MAX;
        return read_column(row.columns, row.column_width, entry) - unsigned(region_.cols.start);
    }

    __device__ void put(int r, int j, typename Op::Raw bits) {
        tile_.put(tile_.place(r, j), Op::stored(job_.transform, bits, run_.first_row + r, j));
    }

    const ms_slice_job &job_;
    const ms_region &region_;
    const Run &run_;
    Tile<Op, 0> &tile_;
    int width_;
};

struct Layout {
    int lane_rows; // a power of two
    bool in_order; // worth trying
    int stripes;
    Pitch pitch;
};

template <class Op>
__global__ void __launch_bounds__(block_warps *warp_size,
                                  blocks_that_fit(block_warps *warp_size, Op::computes ? 8 : 12))
    build_bands(const __grid_constant__ ms_slice_job job, const __grid_constant__ Layout layout) {
    extern __shared__ uint4 shared[];
    const int band_rows = layout.lane_rows * warp_size;
    const int64_t first_row = thread_index() / warp_size * band_rows;
    if (first_row >= job.region.rows.count)
        return;
    const Run run{first_row, int(ms_min(band_rows, job.region.rows.count - first_row)), 0,
                  int(job.region.cols.count)};
    Tile<Op, 0> tile(job, run, &layout.pitch,
                     shared + threadIdx.x / warp_size * layout.stripes * warp_size, layout.stripes);
    Band<Op> band(job, run, tile);
    if (!layout.in_order || !band.read_in_order(layout.lane_rows))
        for (int r = lane_index(); r < run.rows; r += warp_size)
            band.walk_row(r);
    tile.advance();
}

// Larger tiles would leave room for fewer warps, and a crowded band of more rows would keep the
// rest waiting. A small result needs small bands to occupy the device.
int choose_lane_rows(const ms_gpu &gpu, int64_t rows, int row_bytes) {
    constexpr int most_tile_bytes = 4 << 10, most_band_rows = 256, warps_per_processor = 32;
    const int64_t band_rows = ms_min(ms_min(most_tile_bytes / row_bytes, most_band_rows),
                                     rows / (gpu.processors * warps_per_processor));
    return 1 << ms_bit_width(band_rows / warp_size / 2);
}

} // namespace

cudaError_t slice_by_bands(const ms_gpu &gpu, const ms_slice_job &job) {
    const ms_region &region = job.region;
    const int width = ms_width(job.transform.to);
    Layout layout{};
    layout.in_order = is_read_in_order(region);
    layout.pitch = choose_pitch(job, warp_size, int(region.cols.count));
    layout.lane_rows =
        layout.in_order ? choose_lane_rows(gpu, region.rows.count, layout.pitch.cells * width) : 1;
    layout.stripes = stripes_for_whole_run(layout.lane_rows * warp_size, layout.pitch, width);
    const Grid grid{ms_divide_up(region.rows.count, layout.lane_rows * warp_size * block_warps),
                    block_warps * warp_size, block_warps * layout.stripes * stripe_bytes};
    return with_transform(job.transform, [&](auto op) {
        return launch(gpu, build_bands<decltype(op)>, grid, job, layout);
    });
}

} // namespace ms
