// A row's candidates: the entries that a region may select from it, in the order of their positions
// unless the columns are an unsorted list. Of a dense row they are just the selected cells.
#pragma once

#include "kernels/common/search.cuh"

namespace ms {

struct Candidate {
    uint64_t bits;
    int key; // its column; in a dense row its position; -1 if there is no candidate
    bool dense;

    // Calls `function` with each position that the candidate has among the selected columns.
    template <class Function>
    __device__ void for_each_position(const ms_region &region, Function function) const {
        const bool listed = !dense && region.cols.list;
        int j = key;
        if (key >= 0 && !dense)
            j = listed ? ms_column_first(&region.map, key) : ms_range_position(&region.cols, key);
        for (; j >= 0; j = listed ? ms_column_next(&region.map, key, j) : -1)
            function(j);
    }
};

struct alignas(slot_bytes) Candidates {
    const void *columns, *values;
    int first_entry, direction, count, column_width;

    Candidates() = default;

    // Of the region's row i, whose values take `width` bytes.
    __device__ Candidates(const ms_region &region, int64_t i, int width) {
        const ms_row row = ms_view_row(&region.matrix, ms_axis_at(&region.rows, i), width);
        columns = row.columns, values = row.values, column_width = row.column_width;
        first_entry = 0, direction = 1, count = row.length > 0 ? int(region.cols.count) : 0;
        if (column_width == 0)
            return;
        const ms_column_span span = ms_region_span(&region, 0, region.cols.count);
        const int begin = rank_alone(row, span.lowest, int(region.matrix.cols));
        const int end = rank_alone(row, span.highest + 1, int(region.matrix.cols));
        direction = !region.cols.list && region.cols.step < 0 ? -1 : 1;
        first_entry = direction > 0 ? begin : end - 1;
        count = end - begin;
    }

    __device__ Candidate read(const ms_region &region, int k, int width) const {
        if (column_width != 0) {
            const int entry = first_entry + direction * k;
            return {read_bits<uint64_t>(values, width, entry),
                    read_column(columns, column_width, entry), false};
        }
        const int64_t column = ms_axis_at(&region.cols, k);
        if (column < 0)
            return {0, -1, true};
        return {read_bits<uint64_t>(values, width, column), k, true};
    }
};

} // namespace ms
