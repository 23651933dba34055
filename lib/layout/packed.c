#include "layout/packed.h"

#include "base/machine/simd.h"
#include "base/threads.h"

static int64_t offsets_bytes(const ms_block_shape *shape) {
    return ms_round_up(ms_times(shape->rows + 1, sizeof(int64_t)), MS_ARRAY_ALIGNMENT);
}

static int64_t packed_bytes(const ms_block_shape *shape) {
    return offsets_bytes(shape) + ms_times(shape->capacity, sizeof(uint32_t)) +
           MS_PACKED_SLACK_BYTES;
}

static ms_block_view packed_view(const ms_block_shape *shape, void *memory) {
    return (ms_block_view){.offsets = memory,
                           .values = (char *)memory + offsets_bytes(shape),
                           .offset_width = sizeof(int64_t),
                           .layout = MS_LAYOUT_PACKED};
}

/* No packed block is borrowed, so its arrays always lie together. */
static int packed_copies(const ms_block_shape *shape, const ms_block_view *to,
                         const ms_block_view *from, ms_copy copies[MS_MOST_BLOCK_ARRAYS]) {
    copies[0] = (ms_copy){.to = to->offsets,
                          .from = from->offsets,
                          .row_bytes = packed_bytes(shape) - MS_PACKED_SLACK_BYTES,
                          .rows = 1};
    return 1;
}

static int64_t packed_entries(const ms_block_view *view, int64_t cols, int64_t first,
                              int64_t rows) {
    (void)cols;
    int64_t entries = 0;
    for (int64_t k = first; k < first + rows; k++)
        entries += ms_words_length(ms_block_words(view, k));
    return entries;
}

static ms_status packed_copy_rows(const ms_block_view *from, int64_t first, int64_t rows,
                                  const ms_block_shape *to_shape, const ms_block_view *to,
                                  ms_error *error) {
    (void)to_shape, (void)error;
    const int64_t *offsets = (const int64_t *)from->offsets + first;
    int64_t *to_offsets = to->offsets;
    for (int64_t k = 1; k <= rows; k++)
        to_offsets[k] = to_offsets[0] + offsets[k] - offsets[0];
    memcpy((uint32_t *)to->values + to_offsets[0], (const uint32_t *)from->values + offsets[0],
           (size_t)(offsets[rows] - offsets[0]) * sizeof(uint32_t));
    return MS_OK;
}

/* --- Decoding --- */

MS_IN_CALLER void store_values(const ms_packed_row *row, int64_t first, const uint32_t *symbols,
                               int count, void *values, ms_dtype dtype) {
    const ms_packed_row own = *row;
    if (own.coding == MS_WHOLE_VALUES)
        for (int k = 0; k < count; k++)
            ms_bits_store(values, ms_width(dtype), k, ms_packed_value(&own, dtype, 0, symbols[k]));
    else
        for (int k = 0; k < count; k++)
            ms_bits_store(values, ms_width(dtype), k,
                          ms_packed_value(&own, dtype, first + k, symbols[k]));
}

MS_VECTORIZED int unpack_segment(const ms_packed_row *row, int32_t number,
                                 const ms_block_shape *shape, const ms_block_view *to, int64_t at) {
    const ms_segment segment = ms_segment_read(row, number, (int32_t)shape->cols);
    ms_cursor cursor = ms_cursor_begin(&segment);
    uint32_t columns[MS_SEGMENT_ENTRIES], symbols[MS_SEGMENT_ENTRIES], next = 0;
    for (int k = 0; k < segment.count; k++) {
        next += ms_next_gap(&segment, &cursor);
        columns[k] = next++;
        symbols[k] = ms_next_symbol(&segment, &cursor);
    }
    for (int k = 0; next > segment.end - segment.base && k < segment.count; k++)
        columns[k] = (uint32_t)k;
    if (to->column_width == 2)
        for (int k = 0; k < segment.count; k++)
            ms_index_store(to->columns, 2, at + k, segment.base + columns[k]);
    else
        for (int k = 0; k < segment.count; k++)
            ms_index_store(to->columns, 4, at + k, segment.base + columns[k]);
    void *values = (char *)to->values + at * ms_width(shape->dtype);
    const int64_t first = (int64_t)number * MS_SEGMENT_ENTRIES;
    if (shape->dtype == MS_F32)
        store_values(row, first, symbols, segment.count, values, MS_F32);
    else
        store_values(row, first, symbols, segment.count, values, shape->dtype);
    return segment.count;
}

int64_t ms_unpack_segments(const ms_packed_row *row, int32_t first, int32_t end,
                           const ms_block_shape *to_shape, const ms_block_view *to, int64_t at) {
    for (int32_t number = first; number < end; number++)
        at += unpack_segment(row, number, to_shape, to, at);
    return at;
}

typedef struct {
    const ms_block_view *from, *to;
    const ms_block_shape *shape;
    int64_t first, to_row;
} decoding;

static void decode_rows(const void *state, ms_share share) {
    const decoding *self = state;
    for (int64_t k = share.first; k < share.end; k++) {
        const ms_row_words words = ms_block_words(self->from, self->first + k);
        const ms_packed_row row =
            ms_packed_row_read(words.words, words.count, ms_width(self->shape->dtype));
        (void)ms_unpack_segments(&row, 0, row.segment_count, self->shape, self->to,
                                 ms_block_offset(self->to, self->to_row + k));
    }
}

static ms_status packed_decode(const ms_block_view *from, int64_t first, int64_t rows,
                               const ms_block_shape *to_shape, const ms_block_view *to,
                               int64_t to_row, ms_error *error) {
    (void)error;
    int64_t *offsets = (int64_t *)to->offsets + to_row;
    for (int64_t k = 0; k < rows; k++)
        offsets[k + 1] = offsets[k] + ms_words_length(ms_block_words(from, first + k));
    ms_parallel_for(rows, ms_grain((offsets[rows] - offsets[0]) / ms_max(rows, 1)), decode_rows,
                    &(decoding){from, to, to_shape, first, to_row});
    return MS_OK;
}

const ms_layout_traits ms_packed_layout = {.shown_as = MS_CSR,
                                           .bytes = packed_bytes,
                                           .view = packed_view,
                                           .copies = packed_copies,
                                           .entries = packed_entries,
                                           .copy_rows = packed_copy_rows,
                                           .decode = packed_decode};

/* --- Checking --- */

/* Whether the bits from `begin` to `end` - 1 are `count` numbers in unary. */
MS_IN_CALLER bool is_unary(const uint32_t *bits, int begin, int end, int count) {
    const int last = (end - 1) >> 5, place = (end - 1) & 31;
    int ones = -ms_bit_count(bits[begin >> 5] & ms_low_mask(begin & 31));
    for (int k = begin >> 5; k < last; k++)
        ones += ms_bit_count(bits[k]);
    return bits[last] >> place & 1 &&
           ones + ms_bit_count(bits[last] & ms_low_mask(place)) + 1 == count;
}

/* Its gaps cannot add up to 2^32, and each has a column of its own between `base` and `end`. */
MS_IN_CALLER bool segment_is_sound(const ms_segment *segment, int64_t words_left, int64_t cols) {
    const int gap_bits = ms_symbol_unary_at(segment), symbol_bits = segment->symbol_unary_bits;
    if (gap_bits > MS_MOST_UNARY_BITS || symbol_bits > MS_MOST_UNARY_BITS ||
        (symbol_bits > 0 && symbol_bits < segment->count) || segment->order > MS_MOST_SYMBOL_BITS ||
        (int64_t)gap_bits << segment->low_bits > UINT32_MAX || segment->end > cols ||
        (int64_t)segment->base + segment->count > segment->end ||
        ms_segment_words(segment) > words_left)
        return false;
    return is_unary(segment->bits, 0, gap_bits, segment->count) &&
           (symbol_bits == 0 ||
            is_unary(segment->bits, gap_bits, gap_bits + symbol_bits, segment->count));
}

MS_VECTORIZED bool segments_are_sound(const ms_packed_row *row, int64_t words, int64_t cols) {
    int64_t place = 0;
    for (int32_t k = 0; k < row->segment_count; k++) {
        if (place >= words || ms_segment_place(row, k) != place)
            return false;
        const ms_segment segment = ms_segment_read(row, k, (int32_t)cols);
        if (!segment_is_sound(&segment, words - place, cols))
            return false;
        place += ms_segment_words(&segment);
    }
    return place == words;
}

bool ms_packed_row_is_sound(ms_row_words words, int64_t length, int64_t cols, ms_dtype dtype) {
    if (words.count == 0 || length == 0)
        return words.count == length;
    if (words.count < MS_ROW_HEADER_WORDS || length > cols || words.words[0] != length)
        return false;
    const ms_packed_row row = ms_packed_row_read(words.words, words.count, ms_width(dtype));
    if (row.coding > MS_RAW_VALUES || (row.coding == MS_RANKED_VALUES && row.parameter < 1))
        return false;
    return segments_are_sound(&row, words.count - row.segments_at, cols);
}
