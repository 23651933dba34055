// Sparse rows to dense cells.
//
// The result is cut into runs of about equal size, whatever its shape, and each warp takes one. Its
// lanes split into teams that search for where the run begins and ends in each of its rows. The
// entries between, taken as one sequence, then arrive in the order of their cells, so the warp
// merges them into a small tile that it slides along the run.
//
// Warps share nothing and meet at no barrier. While one waits for its offsets, its search or its
// entries, dozens of others on the same processor are storing.
#include "kernels/common/column_list.cuh"
#include "kernels/slice/cell.cuh"
#include "kernels/slice/slice.cuh"
#include "kernels/slice/tile.cuh"

#include <array>

namespace ms {
namespace {

// Two searches for each row, and at least one lane for each search.
constexpr int most_run_rows = warp_size / 2;

// More warps would need fewer registers each, and spill.
constexpr int most_block_warps = 4, least_resident_blocks = 8;

// Entries that each lane has in flight.
constexpr int lane_entries = 4;

// With more entries than this for each cell of a list, as in a hub, the cells do better to search.
constexpr unsigned hub_entries_per_cell = 24;

// The size of a tile that slides. Larger ones would leave room for fewer warps.
constexpr int sliding_stripes = 4;

// How the result is cut. Runs form a grid of bands of rows by pieces of columns.
struct Layout {
    unsigned runs;
    SmallDivisor inner; // the pieces in a band, or the bands in a piece
    bool bands_inner;   // so that neighbouring warps need the same part of the column vectors
    int rows, cols;     // of a full run
    int team_log2;
    Pitch pitch;
    SmallDivisor column_step; // its magnitude
    int stripes, warp_shared_bytes;

    __device__ Run locate(const ms_region &region, unsigned index, bool one_row) const {
        const auto at = inner.divide(index);
        const int64_t first_row = int64_t{bands_inner ? at.rest : at.whole} * (one_row ? 1 : rows);
        const int first_column = (bands_inner ? at.whole : at.rest) * cols;
        return {first_row, one_row ? 1 : int(ms_min(rows, region.rows.count - first_row)),
                first_column, min(cols, int(region.cols.count) - first_column)};
    }
};

// One row's part of the sequence: its e-th item is the row's entry origin + direction * e.
struct alignas(slot_bytes) Segment {
    const void *columns, *values;
    unsigned origin, end;
    int column_width;
};

// The entries of a run, in the order of their cells unless the columns are a list.
template <class Op, bool one_row, bool listed>
class Sequence {
public:
    struct Entry {
        typename Op::Raw bits;
        int row, column; // the column is -1 past the end
    };

    // `row` is the one that this lane's team searches.
    __device__ Sequence(const ms_slice_job &job, const Run &run, const ms_row &row, int team_log2,
                        Segment *segments)
        : segments_(segments), slots_(most_run_rows >> team_log2), width_(Op::width(job.transform)),
          direction_(!listed && job.region.cols.step < 0 ? -1 : 1) {
        const int team = lane_index() >> team_log2, cols = int(job.region.matrix.cols);
        const ms_column_span span = span_of(job.region, run);
        const int column = team % 2 ? span.highest + 1 : span.lowest;
        constexpr int lane_probes = one_row ? 4 : 2;
        const int rank = rank_in_teams<lane_probes>(row, column, cols, team_log2);
        const int other = __shfl_xor_sync(all_lanes, rank, 1 << team_log2);
        const unsigned begin = min(rank, other), length = max(rank, other) - begin;
        const int row_lanes = 2 << team_log2, member = lane_index() & (row_lanes - 1);
        const bool leads = member == 0;
        if (length > lane_entries * row_lanes && !job.region.matrix.over_bus) {
            prefetch(row.columns, row.column_width, begin, length, member, row_lanes);
            prefetch(row.values, width_, begin, length, member, row_lanes);
        }
        const unsigned end = one_row ? length : warp_scan(leads ? length : 0);
        const unsigned origin = direction_ > 0 ? begin - (end - length) : begin + end - 1;
        own_ = {row.columns, row.values, origin, end, row.column_width};
        total = end;
        if (one_row)
            return;
        if (leads)
            segments[team / 2] = own_;
        __syncwarp();
        total = __shfl_sync(all_lanes, end, warp_size - 1);
    }

    __device__ Entry read(unsigned e) const {
        Entry entry{0, 0, -1};
        if (e >= total)
            return entry;
        if (!one_row)
#pragma unroll
            for (int step = most_run_rows / 2; step > 0; step /= 2)
                if (step < slots_ && segments_[entry.row + step - 1].end <= e)
                    entry.row += step;
        const Segment segment = one_row ? own_ : segments_[entry.row];
        const int k = int(segment.origin + direction_ * e);
        entry.bits = Op::read(segment.values, width_, k);
        entry.column = read_column(segment.columns, segment.column_width, k);
        return entry;
    }

    unsigned total;

private:
    // Later batches would each wait for memory in turn, so their first few lines are sent for now.
    __device__ static void prefetch(const void *array, int width, unsigned begin, unsigned length,
                                    int member, int lanes) {
        constexpr int most_lane_lines = 4;
        const char *first = static_cast<const char *>(array) + int64_t{begin} * width;
        const int bytes =
            int(ms_min(int64_t{length} * width, most_lane_lines * lanes * line_bytes));
        prefetch_lines(first, bytes, member, lanes);
    }

    __device__ static ms_column_span span_of(const ms_region &region, const Run &run) {
        if (listed)
            return ms_region_span(&region, run.first_column, run.first_column + run.cols);
        const int first = int(region.cols.start) + run.first_column * int(region.cols.step);
        const int last = first + (run.cols - 1) * int(region.cols.step);
        return {min(first, last), max(first, last)};
    }

    const Segment *segments_;
    Segment own_;
    int slots_, width_, direction_;
};

// A range keeps the order of entries, so the tile moves on as soon as one lies beyond it.
template <class Op, class Entry, class Tile>
__device__ void merge_in_order(const ms_slice_job &job, const Layout &layout, const Run &run,
                               const Entry (&entries)[lane_entries], bool last_batch, Tile &tile) {
    constexpr int nowhere = INT32_MIN / 2;
    int places[lane_entries], last = nowhere;
    typename Op::Cell cells[lane_entries] = {};
#pragma unroll
    for (int k = 0; k < lane_entries; k++) {
        const Entry &entry = entries[k];
        const auto j = layout.column_step.divide(abs(entry.column - int(job.region.cols.start)));
        const bool kept = entry.column >= 0 && j.rest == 0;
        places[k] = kept ? tile.place(entry.row, j.whole) : nowhere;
        if (kept || !Op::computes)
            cells[k] = Op::stored(job.transform, entry.bits, run.first_row + entry.row, j.whole);
        last = max(last, places[k]);
    }
    last = last_batch ? INT32_MAX : warp_max(last);
    do {
        for (int k = 0; k < lane_entries; k++)
            tile.put(places[k], cells[k]);
        if (!tile.is_past(last))
            return;
        tile.advance();
    } while (!tile.finished());
}

// A list sends an entry anywhere, and to any number of cells, so there the tile holds the whole
// run.
template <class Op, class Entry, class Tile>
__device__ void place_listed(const ms_slice_job &job, const Run &run,
                             const Entry (&entries)[lane_entries], bool last_batch, Tile &tile) {
    const ms_column_map &map = job.region.map;
    int positions[lane_entries];
    for (int k = 0; k < lane_entries; k++)
        positions[k] = entries[k].column;
    first_positions(map, positions);
    do {
#pragma unroll
        for (int k = 0; k < lane_entries; k++) {
            const Entry &entry = entries[k];
            if (const int j = positions[k]; unsigned(j - run.first_column) < unsigned(run.cols))
                tile.put(tile.place(entry.row, j),
                         Op::stored(job.transform, entry.bits, run.first_row + entry.row, j));
        }
    } while (!map.rising && next_positions(map, positions));
    if (last_batch)
        tile.advance();
}

// No entry leads to the cell of a bad index, so in a run that has one each cell searches for
// itself. Marking such cells afterwards would hold a register all through the main loop, which then
// spills.
template <class Op>
__device__ __noinline__ void search_run(const ms_slice_job &job, Run run) {
    for (int k = lane_index(); k < run.rows * run.cols; k += warp_size)
        search_cell<Op, 1>(job, run.first_row + k / run.cols, run.first_column + k % run.cols);
}

template <class Op, bool one_row, bool listed>
__global__ void __launch_bounds__(most_block_warps *warp_size, least_resident_blocks)
    build_runs(const __grid_constant__ ms_slice_job job, const __grid_constant__ Layout layout) {
    extern __shared__ uint4 shared[];
    const unsigned warp = threadIdx.x / warp_size,
                   index = blockIdx.x * (blockDim.x / warp_size) + warp;
    if (index >= layout.runs)
        return;
    const ms_region &region = job.region;
    const Run run = layout.locate(region, index, one_row);
    const int team_log2 = one_row ? 4 : layout.team_log2, r = lane_index() >> (team_log2 + 1);
    const int64_t row_index = r < run.rows ? ms_axis_at(&region.rows, run.first_row + r) : -1;
    const bool bad_column = listed && region.cols.fault && __ldg(region.map.bad_position) >= 0;
    const ms_row row = ms_view_row(&region.matrix, row_index, Op::width(job.transform));
    if (__any_sync(all_lanes, bad_column || (r < run.rows && row_index < 0)))
        return search_run<Op>(job, run);

    auto *segments = reinterpret_cast<Segment *>(reinterpret_cast<char *>(shared) +
                                                 warp * layout.warp_shared_bytes);
    Tile<Op, listed ? 0 : sliding_stripes> tile(job, run, one_row ? nullptr : &layout.pitch,
                                                segments + most_run_rows, layout.stripes);
    const Sequence<Op, one_row, listed> sequence(job, run, row, team_log2, segments);
    if (listed && sequence.total / hub_entries_per_cell > unsigned(run.rows * run.cols))
        return search_run<Op>(job, run);

    for (unsigned first = 0; !tile.finished(); first += lane_entries * warp_size) {
        typename Sequence<Op, one_row, listed>::Entry entries[lane_entries];
#pragma unroll
        for (int k = 0; k < lane_entries; k++)
            entries[k] = sequence.read(first + k * warp_size + lane_index());
        const bool last_batch = first + lane_entries * warp_size >= sequence.total;
        if constexpr (listed)
            place_listed<Op>(job, run, entries, last_batch, tile);
        else
            merge_in_order<Op>(job, layout, run, entries, last_batch, tile);
    }
}

// A warp waits for each batch of entries in turn, so a full matrix needs short runs.
int64_t most_run_cells(const ms_matrix_view &matrix) {
    constexpr float run_entries = 512, least_cells = 2048, most_cells = 1 << 20;
    const float cells = run_entries * float(matrix.cols) / matrix.mean_row_entries;
    return int64_t(fmaxf(fminf(cells, most_cells), least_cells));
}

// Long runs spread the cost of their searches, but a small result needs short ones to occupy the
// device. Over the bus a search costs most, and few warps are enough to fill it.
int64_t choose_run_bytes(const ms_gpu &gpu, const ms_slice_job &job) {
    constexpr int64_t shortest = 512, longest_over_bus = 128 << 10;
    constexpr int warps_per_processor = 16, warps_over_bus = 512;
    // More rows in a run would leave too few lanes for each search.
    constexpr int64_t longest_piece = 12 << 10, longest_rows = 8 << 10;
    const ms_region &region = job.region;
    const int64_t row_bytes = region.cols.count * ms_width(job.transform.to);
    const int64_t bytes = region.rows.count * row_bytes;
    const int64_t longest = ms_min(row_bytes > longest_rows ? longest_piece : longest_rows,
                                   most_run_cells(region.matrix) * ms_width(job.transform.to));
    const int64_t even =
        ms_clamp(bytes / (gpu.processors * warps_per_processor), shortest, longest);
    if (region.cols.list) // each piece of a row reads all of its entries, unless the list rises
        return region.map.rising ? even : ms_clamp(row_bytes, even, listed_run_bytes);
    if (region.matrix.over_bus && row_bytes > even)
        return ms_min(ms_clamp(bytes / warps_over_bus, even, longest_over_bus), row_bytes);
    return even;
}

Layout lay_out(const ms_gpu &gpu, const ms_slice_job &job) {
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
    layout.runs = unsigned(ms_min(bands * pieces, UINT32_MAX));
    layout.bands_inner = job.transform.column_shift.data != nullptr;
    layout.inner = SmallDivisor(layout.bands_inner ? bands : pieces);
    layout.column_step = SmallDivisor(ms_max(region.cols.step, -region.cols.step));

    layout.stripes = region.cols.list ? stripes_for_whole_run(layout.rows, layout.pitch, width)
                                      : sliding_stripes;
    layout.warp_shared_bytes = int(most_run_rows * sizeof(Segment) + layout.stripes * stripe_bytes);
    return layout;
}

} // namespace

cudaError_t slice_by_runs(const ms_gpu &gpu, const ms_slice_job &job) {
    const Layout layout = lay_out(gpu, job);
    if (layout.runs > INT32_MAX) // no device holds such a result
        return cudaErrorInvalidConfiguration;
    const int warps = int(ms_clamp(
        ms_min(default_shared_bytes / layout.warp_shared_bytes, layout.runs / gpu.processors), 1,
        most_block_warps));
    const Grid grid{ms_divide_up(layout.runs, warps), warps * warp_size,
                    warps * layout.warp_shared_bytes};
    return with_transform(job.transform, [&](auto op) {
        using Op = decltype(op);
        const std::array kernels{build_runs<Op, false, false>, build_runs<Op, false, true>,
                                 build_runs<Op, true, false>, build_runs<Op, true, true>};
        const bool one_row = layout.rows == 1, listed = job.region.cols.list;
        return launch(gpu, kernels[2 * one_row + listed], grid, job, layout);
    });
}

} // namespace ms
