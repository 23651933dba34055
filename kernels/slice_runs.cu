// Sparse rows to dense cells.
//
// The result is cut into runs of about equal size, whatever its shape, and each warp takes one. Its
// lanes split into teams that search for where the run begins and ends in each of its rows. The
// entries between, taken as one sequence, then arrive in the order of their cells, so the warp
// merges them into a small tile that it slides along the run.
//
// Warps share nothing and meet at no barrier. While one waits for its offsets, its search or its
// entries, dozens of others on the same processor are storing.
#include "kernels/search.cuh"
#include "kernels/slice.cuh"
#include "kernels/tile.cuh"

namespace ms {
namespace {

// Two searches for each row, and at least one lane for each search.
constexpr int most_run_rows = warp_size / 2;

constexpr int most_block_warps = 4;

// Entries that each lane has in flight.
constexpr int lane_entries = 4;

// How the result is cut. Runs form a grid of bands of rows by pieces of columns.
struct Layout {
    int64_t runs;
    Divisor inner;    // the pieces in a band, or the bands in a piece
    bool bands_inner; // so that neighbouring warps need the same part of the column vectors
    int rows, cols;   // of a full run
    int team_log2;
    Pitch pitch;
    int tile_cells, warp_shared_bytes;

    __device__ Run locate(const ms_region &region, int64_t index) const {
        const Quotient at = inner.divide(index);
        const int64_t first_row = (bands_inner ? at.rest : at.whole) * rows;
        const int64_t first_column = (bands_inner ? at.whole : at.rest) * cols;
        return {first_row, int(ms_min(rows, region.rows.count - first_row)), int(first_column),
                int(ms_min(cols, region.cols.count - first_column))};
    }
};

// One row's part of the sequence: its e-th item is the row's entry origin + direction * e.
struct alignas(slot_bytes) Segment {
    const void *columns, *values;
    unsigned origin, end;
    int column_width;
};

// Fills in a segment for each row of the run, and returns the length of the sequence.
__device__ unsigned find_segments(const ms_region &region, const Run &run, const ms_row &row,
                                  int team_log2, int direction, Segment *segments) {
    const int team = lane_index() >> team_log2;
    const ms_column_span span =
        ms_region_span(&region, run.first_column, run.first_column + run.cols);
    const int rank = rank_in_teams(row, team % 2 ? int64_t{span.highest} + 1 : span.lowest,
                                   int(region.matrix.cols), team_log2);
    const int end_rank = __shfl_xor_sync(all_lanes, rank, 1 << team_log2);
    const bool leads = lane_index() % (2 << team_log2) == 0;
    const unsigned length = leads ? end_rank - rank : 0;
    const unsigned end = run.rows == 1 ? length : warp_scan(length);
    if (leads)
        segments[team / 2] = {row.columns, row.values,
                              direction > 0 ? rank - (end - length) : end_rank - 1 + (end - length),
                              end, row.column_width};
    __syncwarp();
    return segments[run.rows - 1].end;
}

template <class Op>
struct Entry {
    typename Op::Raw bits;
    int row, column; // the column is -1 past the end of the sequence
};

template <class Op>
__device__ Entry<Op> read_entry(const Segment *segments, int rows, unsigned e, unsigned total,
                                int direction, int width) {
    if (e >= total)
        return {0, 0, -1};
    int row = 0;
    for (int count = rows; count > 1; count -= count / 2)
        if (segments[row + count / 2 - 1].end <= e)
            row += count / 2;
    const Segment segment = segments[row];
    const int k = int(segment.origin + direction * e);
    return {Op::read(segment.values, width, k), row,
            read_column(segment.columns, segment.column_width, k)};
}

// A range keeps the order of entries, so the tile moves on as soon as one lies beyond it.
template <class Op>
__device__ void merge_in_order(const ms_slice_job &job, const Run &run, int pitch,
                               const Entry<Op> (&entries)[lane_entries], Tile<Op> &tile) {
    int places[lane_entries], last = -1;
    typename Op::Cell cells[lane_entries];
    for (int k = 0; k < lane_entries; k++) {
        const Entry<Op> &entry = entries[k];
        const int j = entry.column < 0 ? -1 : ms_range_position(&job.region.cols, entry.column);
        places[k] = j < 0 ? INT32_MIN / 2 : entry.row * pitch + j - run.first_column;
        cells[k] = j < 0 ? 0 : Op::stored(job.transform, entry.bits, run.first_row + entry.row, j);
        last = max(last, places[k]);
    }
    last = __reduce_max_sync(all_lanes, last);
    for (;;) {
        for (int k = 0; k < lane_entries; k++)
            tile.put(places[k], cells[k]);
        if (!tile.is_past(last))
            return;
        tile.advance();
    }
}

// A list sends an entry anywhere, and to any number of cells, so there the tile holds the whole
// run.
template <class Op>
__device__ void place_listed(const ms_slice_job &job, const Run &run, int pitch,
                             const Entry<Op> (&entries)[lane_entries], Tile<Op> &tile) {
    const ms_column_map &map = job.region.map;
    int heads[lane_entries];
    for (int k = 0; k < lane_entries; k++)
        heads[k] = entries[k].column < 0
                       ? -1
                       : __ldg(map.heads + ms_column_bucket(&map, entries[k].column));
#pragma unroll
    for (int k = 0; k < lane_entries; k++) {
        const Entry<Op> &entry = entries[k];
        for (int j = ms_column_follow(&map, entry.column, heads[k]); j >= 0;
             j = ms_column_next(&map, entry.column, j))
            if (unsigned(j - run.first_column) < unsigned(run.cols))
                tile.put(entry.row * pitch + j - run.first_column,
                         Op::stored(job.transform, entry.bits, run.first_row + entry.row, j));
    }
}

template <class Op, bool listed, int occ = 10>
__global__ void __launch_bounds__(most_block_warps *warp_size, Op::computes ? 8 : occ)
    build_runs(const __grid_constant__ ms_slice_job job, const __grid_constant__ Layout layout) {
    extern __shared__ uint4 shared[];
    const int64_t index = thread_index() / warp_size;
    if (index >= layout.runs)
        return;
    const ms_region &region = job.region;
    const Run run = layout.locate(region, index);
    const int width = Op::width(job.transform), r = lane_index() >> (layout.team_log2 + 1);
    const int direction = !listed && region.cols.step < 0 ? -1 : 1;
    const ms_row row = ms_view_row(
        &region.matrix, r < run.rows ? ms_axis_at(&region.rows, run.first_row + r) : -1, width);

    auto *segments = reinterpret_cast<Segment *>(
        reinterpret_cast<char *>(shared) + threadIdx.x / warp_size * layout.warp_shared_bytes);
    Tile<Op> tile(job, run, layout.pitch, segments + most_run_rows, layout.tile_cells);
    const unsigned total = find_segments(region, run, row, layout.team_log2, direction, segments);

    for (unsigned first = 0; first < total; first += lane_entries * warp_size) {
        Entry<Op> entries[lane_entries];
        for (int k = 0; k < lane_entries; k++)
            entries[k] = read_entry<Op>(segments, run.rows, first + k * warp_size + lane_index(),
                                        total, direction, width);
        if constexpr (listed)
            place_listed(job, run, layout.pitch.cells, entries, tile);
        else
            merge_in_order(job, run, layout.pitch.cells, entries, tile);
    }
    while (!tile.finished())
        tile.advance();
}

// Long runs spread the cost of their searches, but a small result needs short ones to occupy the
// device. Over the bus a search costs most, and few warps are enough to fill it.
int64_t choose_run_bytes(const ms_gpu &gpu, const ms_slice_job &job) {
    const int64_t shortest = TUNE("MINRUN", 512), longest = TUNE("RUN", 8 << 10),
                  longest_over_bus = 128 << 10;
    const int warps_per_processor = TUNE("WPP", 32), warps_over_bus = 512;
    const ms_region &region = job.region;
    const int64_t row_bytes = region.cols.count * ms_width(job.transform.to);
    const int64_t bytes = region.rows.count * row_bytes;
    const int64_t even =
        ms_clamp(bytes / (gpu.processors * warps_per_processor), shortest, longest);
    if (region.cols.list) // each piece of a row reads all of its entries, unless the list rises
        return region.map.rising ? even : ms_clamp(row_bytes, even, listed_run_bytes);
    if (region.matrix.over_bus && row_bytes > even)
        return ms_min(ms_clamp(bytes / warps_over_bus, even, longest_over_bus), row_bytes);
    return even;
}

Pitch choose_pitch(const ms_slice_job &job, int rows, int cols) {
    const int slot_cells = slot_bytes / ms_width(job.transform.to);
    Pitch pitch{cols, 0, rows > 1 && job.out_stride != cols};
    if (pitch.gapped) {
        pitch.cells += slot_cells - 1; // so that no slot holds cells of two rows
        pitch.cells += int((job.out_stride - pitch.cells) & (slot_cells - 1));
    }
    pitch.inverse = unsigned(ms_divide_up(int64_t{1} << 32, pitch.cells));
    return pitch;
}

Layout lay_out(const ms_gpu &gpu, const ms_slice_job &job) {
    const int64_t tile_bytes = TUNE("TILE", 2 << 10);
    const ms_region &region = job.region;
    const int width = ms_width(job.transform.to);
    const int64_t run_cells = choose_run_bytes(gpu, job) / width, cols = region.cols.count;
    // The sequence of a run is counted in 32 bits.
    const int64_t most_rows = ms_min(most_run_rows, INT32_MAX / region.matrix.cols);

    Layout layout{};
    layout.rows = int(ms_clamp(run_cells / cols, 1, most_rows));
    layout.cols = int(ms_min(
        ms_round_up(ms_divide_up(cols, ms_divide_up(cols, run_cells)), line_bytes / width), cols));
    layout.team_log2 = ms_bit_width(most_run_rows / layout.rows) - 1;
    layout.pitch = choose_pitch(job, layout.rows, layout.cols);

    const int64_t bands = ms_divide_up(region.rows.count, layout.rows);
    const int64_t pieces = ms_divide_up(cols, layout.cols);
    layout.runs = bands * pieces;
    layout.bands_inner = TUNE("BANDS", job.transform.column_shift.data != nullptr);
    layout.inner = Divisor(layout.bands_inner ? bands : pieces);

    const int64_t whole_run_bytes = layout.rows * layout.pitch.cells * width + line_bytes;
    const int64_t bytes = region.cols.list ? ms_round_up(whole_run_bytes, line_bytes) : tile_bytes;
    layout.tile_cells = int(bytes / width);
    layout.warp_shared_bytes = int(most_run_rows * sizeof(Segment) + bytes);
    return layout;
}

} // namespace

cudaError_t slice_by_runs(const ms_gpu &gpu, const ms_slice_job &job) {
    const Layout layout = lay_out(gpu, job);
    const int warps = int(ms_clamp(
        ms_min(default_shared_bytes / layout.warp_shared_bytes, layout.runs / gpu.processors), 1,
        TUNE("WARPS", most_block_warps)));
    const Grid grid{ms_divide_up(layout.runs, warps), warps * warp_size,
                    warps * layout.warp_shared_bytes};
    return with_transform(job.transform, [&](auto op) {
        using Op = decltype(op);
        if constexpr (!Op::computes && sizeof(typename Op::Cell) >= 4) { // TUNING
            if (!job.region.cols.list && TUNE("OCC", 10) != 10) return launch(gpu, TUNE("OCC", 10) == 8 ? build_runs<Op, false, 8> : build_runs<Op, false, 12>, grid, job, layout); // TUNING
        } // TUNING
        return launch(gpu, job.region.cols.list ? build_runs<Op, true> : build_runs<Op, false>,
                      grid, job, layout);
    });
}

} // namespace ms
