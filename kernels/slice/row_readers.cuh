// How a block reads one sparse row. There is a reader for each layout, and kernels are templates
// over those.
//
// A reader lies in shared memory. Its `request` has one warp look the row up and send for it, while
// the others prepare their work. The row can be read after the next barrier. Warps then take turns
// along it, with `Batches` that give each lane eight entries at a time.
#pragma once

#include "kernels/packed/segment.cuh"

namespace ms {

// Entries that each lane has in flight.
constexpr int row_lane_entries = segment_lane_entries;

inline bool has_packed_rows(const ms_region &region) {
    return region.matrix.layouts & MS_PACKED_BLOCKS;
}

// Shared memory that a reader may keep its row in.
struct RowCache {
    uint4 *slots;
    int bytes;
};

class CsrReader {
public:
    static constexpr bool packed = false;

    static int cache_bytes(const ms_region &) { return 0; }

    __device__ void request(const ms_region &region, int64_t i, int width, RowCache) {
        constexpr int most_entries = 8192;
        if (threadIdx.x >= warp_size)
            return;
        const int64_t index = ms_axis_at(&region.rows, i);
        ms_row row = ms_view_row(&region.matrix, index, width);
        const int sent = region.matrix.over_bus ? 0 : min(row.length, most_entries);
        row.length = index < 0 ? -1 : row.length;
        if (threadIdx.x == 0)
            row_ = row;

        prefetch_lines(row.values, sent * width, threadIdx.x, warp_size);
        prefetch_lines(row.columns, sent * row.column_width, threadIdx.x, warp_size);
    }

    __device__ bool is_bad() const { return row_.length < 0; }

    // Whether it has another layout, and is left to another kernel.
    __device__ bool is_foreign() const { return false; }

    class Batches {
    public:
        __device__ Batches(const CsrReader &reader, const ms_region &)
            : row_{reader.row_.columns, reader.row_.values, max(reader.row_.length, 0),
                   reader.row_.column_width == 2 ? 2 : 4},
              next_((threadIdx.x - lane_index()) * row_lane_entries) {}

        __device__ bool finished() const { return next_ >= unsigned(row_.length); }

        __device__ Entries<row_lane_entries> take() {
            const unsigned first = next_ + lane_index();
            next_ += blockDim.x * row_lane_entries;
            return {row_, first, warp_size, unsigned(row_.length)};
        }

    private:
        // Known to be sparse, so that the compiler drops the code for dense rows.
        const ms_row row_;
        unsigned next_;
    };

    // For a rare path: calls `function(value, column)` for this thread's share of the entries.
    template <class Value, class Function>
    __device__ void for_each(const ms_region &region, Function function) const {
        for (unsigned k = threadIdx.x; k < unsigned(max(row_.length, 0)); k += blockDim.x)
            function(read<Value>(region, row_, k), ms_row_column(&row_, int(k)));
    }

private:
    template <class Value>
    __device__ __noinline__ static Value read(const ms_region &region, const ms_row &row,
                                              unsigned k) {
        Value values[1];
        Entries<1>(row, k, 1, k + 1).read_values(region, values);
        return values[0];
    }

    ms_row row_;
};

// Decoding takes several loads in turn, so a row that fits is first copied to the cache. That is
// also the one read that it takes over the bus.
class PackedReader {
public:
    static constexpr bool packed = true;

    // Counts take about a byte an entry, and few rows are this much longer than the mean.
    static int cache_bytes(const ms_region &region) {
        constexpr int least = 1 << 10, most = 16 << 10;
        const float bytes = region.matrix.mean_row_entries * (region.matrix.over_bus ? 6 : 3);
        return int(ms_clamp(ms_round_up(int64_t(bytes), line_bytes), least, most));
    }

    __device__ void request(const ms_region &region, int64_t i, int width, RowCache cache) {
        if (threadIdx.x >= warp_size)
            return;
        const int64_t index = ms_axis_at(&region.rows, i);
        const ms_row_words row = ms_view_words(&region.matrix, index);
        const int skipped = int(reinterpret_cast<uintptr_t>(row.words) % line_bytes);
        const int64_t bytes = skipped + row.count * sizeof *row.words;
        const uint32_t *words = row.words;
        if (row.count > 0 && bytes + MS_PACKED_SLACK_BYTES <= cache.bytes) {
            copy_slots(cache.slots, reinterpret_cast<const uint4 *>(words - skipped / 4),
                       skipped / slot_bytes, (int(bytes) + slot_bytes - 1) / slot_bytes);
            __syncwarp();
            words = reinterpret_cast<const uint32_t *>(cache.slots) + skipped / 4;
        } else if (row.count > 0 && !region.matrix.over_bus) {
            prefetch_lines(words, int(ms_min(bytes, most_prefetched_bytes)), threadIdx.x,
                           warp_size);
        }
        if (threadIdx.x == 0) {
            row_ = ms_packed_row_read(words, row.count, width);
            bad_ = index < 0;
        }
    }

    __device__ bool is_bad() const { return bad_; }
    __device__ bool is_foreign() const { return !row_.words && !bad_; }

    class Batches {
    public:
        __device__ Batches(const PackedReader &reader, const ms_region &region)
            : row_(reader.row_), cols_(int(region.matrix.cols)), next_(threadIdx.x / warp_size),
              end_(row_.segment_count) {}

        // Before the first is taken: leaves out segments that have none of these columns.
        __device__ void keep_to(ms_column_span span) {
            if (end_ > 1 && span.highest < cols_ - 1)
                end_ = ms_segment_of_column(&row_, span.highest) + 1;
            if (end_ > 1 && span.lowest > 0)
                next_ += ms_segment_of_column(&row_, span.lowest);
        }

        __device__ bool finished() const { return next_ >= end_; }

        __device__ PackedEntries take() {
            const int number = next_;
            next_ += blockDim.x / warp_size;
            return {row_, number, cols_};
        }

    private:
        const ms_packed_row &row_;
        const int cols_;
        int next_, end_;
    };

    template <class Value, class Function>
    __device__ void for_each(const ms_region &region, Function function) const {
        for (Batches batches(*this, region); !batches.finished();)
            batches.take().for_each<Value>(region.matrix.dtype, function);
    }

private:
    static constexpr int most_prefetched_bytes = 64 << 10;

    // By one warp, which has a usual row in flight at once. Ordinary loads cross the bus in whole
    // lines, and so are several times as fast there as asynchronous copies.
    __device__ static void copy_slots(uint4 *to, const uint4 *from, int begin, int end) {
        constexpr int lane_slots = 8;
#pragma unroll 1
        for (int first = threadIdx.x; first < end; first += lane_slots * warp_size) {
            uint4 slots[lane_slots];
#pragma unroll
            for (int k = 0; k < lane_slots; k++)
                if (const int at = first + k * warp_size; at >= begin && at < end)
                    slots[k] = __ldg(from + at);
#pragma unroll
            for (int k = 0; k < lane_slots; k++)
                if (const int at = first + k * warp_size; at >= begin && at < end)
                    to[at] = slots[k];
        }
    }

    ms_packed_row row_;
    bool bad_;
};

} // namespace ms
