/* The bits of a packed row, for the host and the kernels. docs/matslice-file.md specifies them.
 *
 * A row is one run of 32-bit words: a header, a directory, a table of values, and segments of 256
 * entries. A segment has the gaps between its columns in Rice's code, and a symbol for each value
 * in an exponential Golomb code. The unary and the binary parts of each code lie apart, so that the
 * lanes of a warp can find their entries by counting set bits.
 *
 * Gaps take about half a bit less than Elias-Fano would, and give rising columns whatever their
 * bits are. So a row from a file is safe to decode once its sizes are checked. */
#pragma once

#include "base/dtype.h"

enum {
    MS_SEGMENT_ENTRIES = 256,
    MS_ROW_HEADER_WORDS = 2,
    MS_MOST_UNARY_BITS = 1024, /* a word for each lane of a warp */
    MS_MOST_SYMBOL_BITS = 24,
    MS_MOST_DICTIONARY_VALUES = 1024,
    /* A header, two unary parts, and binary parts of at most 31 and 24 bits an entry. */
    MS_MOST_SEGMENT_WORDS =
        1 + (2 * MS_MOST_UNARY_BITS + MS_SEGMENT_ENTRIES * (31 + MS_MOST_SYMBOL_BITS)) / 32,
    /* Decoders read whole words for entries that are not there, up to this far past a row. */
    MS_PACKED_SLACK_BYTES = 128,
};

/* What an entry's value is. */
typedef enum {
    MS_WHOLE_VALUES,  /* the number `parameter` + its symbol */
    MS_RANKED_VALUES, /* the item at its symbol, in a table of `parameter` distinct values */
    MS_RAW_VALUES,    /* its own item, in a table of all values */
} ms_value_coding;

typedef struct {
    const uint32_t *words;
    int32_t length;
    ms_value_coding coding;
    int32_t parameter;
    int32_t segment_count;
    int64_t table_at, segments_at; /* among the words */
} ms_packed_row;

typedef struct {
    const uint32_t *bits; /* after its header */
    int count;
    uint32_t base, end;           /* its columns are at least the first, and below the second */
    int low_bits, gap_zeros;      /* of the gaps: the binary bits of each, and the zeros in all */
    int order, symbol_unary_bits; /* with no unary part, each symbol is `order` plain bits */
} ms_segment;

/* The place of the highest set bit, in a number from 1 to 2^24. On the host this vectorises. */
MS_INLINE int ms_small_log2(uint32_t number) {
#ifdef __CUDA_ARCH__
    return 31 - __clz(number);
#else
    const float real = (float)(int32_t)number;
    uint32_t bits = 0;
    memcpy(&bits, &real, sizeof bits);
    return (int)(bits >> 23) - 127;
#endif
}

MS_INLINE uint32_t ms_low_mask(int bits) {
    return (1U << bits) - 1;
}

/* --- Values --- */

/* The bits of a number that the type holds exactly. */
MS_INLINE uint64_t ms_bits_of_whole(int32_t number, ms_dtype dtype) {
    const float narrow = (float)number;
    const double wide = number;
    uint32_t bits = 0;
    uint64_t wide_bits = 0;
    memcpy(&bits, &narrow, sizeof bits);
    memcpy(&wide_bits, &wide, sizeof wide_bits);
    switch (dtype) {
    case MS_F64: return wide_bits;
    case MS_F32: return bits;
    case MS_BF16: return bits >> 16;
    case MS_F16:
        return number == 0 ? 0 : (bits >> 16 & 0x8000) | ((bits - (112U << 23)) >> 13 & 0x7fff);
    case MS_I64: return (uint64_t)(int64_t)number;
    default: return (uint32_t)number;
    }
}

/* The number that ms_bits_of_whole turns into these bits, if there is one of less than 2^23 in
 * size. Otherwise it is some other number of that size. */
MS_INLINE int32_t ms_whole_of_bits(uint64_t bits, ms_dtype dtype) {
    const float limit = 1 << (MS_MOST_SYMBOL_BITS - 1);
    uint32_t narrow = (uint32_t)bits;
    if (dtype == MS_F64)
        narrow = (uint32_t)(bits >> 32 & 0x80000000) | ((uint32_t)(bits >> 29) - (896U << 23));
    else if (dtype == MS_BF16)
        narrow <<= 16;
    else if (dtype == MS_F16 && (narrow & 0x7c00) == 0x7c00)
        narrow = 0;
    else if (dtype == MS_F16)
        narrow = (narrow & 0x8000) << 16 | (((narrow & 0x7fff) << 13) + (112U << 23));
    float real = (float)(int32_t)narrow;
    if (ms_is_floating(dtype))
        memcpy(&real, &narrow, sizeof real);
    return (int32_t)(bits != 0 && real > -limit && real < limit ? real : 0);
}

/* Whether so few distinct values make a row shorter as ranks than raw. */
MS_INLINE bool ms_dictionary_pays(int distinct, int64_t length, int width) {
    const int rank_bits = distinct > 1 ? ms_small_log2((uint32_t)distinct - 1) + 1 : 0;
    return distinct <= MS_MOST_DICTIONARY_VALUES &&
           length * rank_bits < (length - distinct) * width * 8;
}

/* Item k of a row's table, which is aligned only to a word. */
MS_INLINE uint64_t ms_table_bits(const ms_packed_row *row, int width, int64_t k) {
    const uint32_t *table = row->words + row->table_at;
    if (width == 8)
        return table[2 * k] | (uint64_t)table[2 * k + 1] << 32;
    return width == 4 ? table[k]
                      : table[k * width / 4] >> (k * width % 4 * 8) & ms_low_mask(8 * width);
}

/* The bits of the row's kth value, which has this symbol. */
MS_INLINE uint64_t ms_packed_value(const ms_packed_row *row, ms_dtype dtype, int64_t k,
                                   uint32_t symbol) {
    if (row->coding == MS_WHOLE_VALUES)
        return ms_bits_of_whole((int32_t)((uint32_t)row->parameter + symbol), dtype);
    return ms_table_bits(row, ms_width(dtype),
                         row->coding == MS_RAW_VALUES ? k : ms_min(symbol, row->parameter - 1));
}

/* --- Rows --- */

/* A row that has entries, without its words. */
MS_INLINE ms_packed_row ms_packed_row_of(int32_t length, ms_value_coding coding, int32_t parameter,
                                         int width) {
    const int32_t segments = (length - 1) / MS_SEGMENT_ENTRIES + 1;
    const int64_t items = coding == MS_RAW_VALUES      ? length
                          : coding == MS_RANKED_VALUES ? parameter
                                                       : 0;
    const int64_t table_at = MS_ROW_HEADER_WORDS + 2 * (int64_t)(segments - 1);
    const ms_packed_row row = {
        NULL, length, coding, parameter, segments, table_at, table_at + ((items * width + 3) >> 2)};
    return row;
}

MS_INLINE void ms_packed_header_write(const ms_packed_row *row, uint32_t *words) {
    words[0] = (uint32_t)row->length;
    words[1] = (uint32_t)row->parameter << 2 | (uint32_t)row->coding;
}

/* An empty row has no words. */
MS_INLINE ms_packed_row ms_packed_row_read(const uint32_t *words, int64_t word_count, int width) {
    ms_packed_row row = {NULL, 0, MS_WHOLE_VALUES, 0, 0, 0, 0};
    if (word_count > 0)
        row = ms_packed_row_of((int32_t)words[0], (ms_value_coding)(words[1] & 3),
                               (int32_t)words[1] >> 2, width);
    row.words = words;
    return row;
}

/* The directory has two words for each segment but the first: its place among the segments' words,
 * and its base. */
MS_INLINE int64_t ms_directory_at(int32_t segment) {
    return MS_ROW_HEADER_WORDS + 2 * (int64_t)(segment - 1);
}

MS_INLINE uint32_t ms_segment_place(const ms_packed_row *row, int32_t segment) {
    return segment > 0 ? row->words[ms_directory_at(segment)] : 0;
}

MS_INLINE uint32_t ms_segment_base(const ms_packed_row *row, int32_t segment) {
    return segment > 0 ? row->words[ms_directory_at(segment) + 1] : 0;
}

/* In a row that has entries, the one segment that may have the column. */
MS_INLINE int32_t ms_segment_of_column(const ms_packed_row *row, int32_t column) {
    int32_t low = 0;
    for (int32_t count = row->segment_count; count > 1; count -= count / 2)
        low += ms_segment_base(row, low + count / 2) <= (uint32_t)column ? count / 2 : 0;
    return low;
}

/* --- Segments --- */

MS_INLINE int ms_segment_count_of(int32_t length, int32_t segment) {
    const int32_t left = length - segment * MS_SEGMENT_ENTRIES;
    return left < MS_SEGMENT_ENTRIES ? left : MS_SEGMENT_ENTRIES;
}

MS_INLINE uint32_t ms_segment_header(const ms_segment *segment) {
    return (uint32_t)(segment->low_bits | segment->order << 5 | segment->gap_zeros << 10 |
                      segment->symbol_unary_bits << 20);
}

MS_INLINE ms_segment ms_segment_read(const ms_packed_row *row, int32_t k, int32_t cols) {
    const uint32_t *words = row->words + row->segments_at + ms_segment_place(row, k),
                   header = *words;
    const ms_segment segment = {words + 1,
                                ms_segment_count_of(row->length, k),
                                ms_segment_base(row, k),
                                k + 1 < row->segment_count ? ms_segment_base(row, k + 1)
                                                           : (uint32_t)cols,
                                (int)(header & 31),
                                (int)(header >> 10 & 1023),
                                (int)(header >> 5 & 31),
                                (int)(header >> 20)};
    return segment;
}

/* Where its parts begin, in bits. The gaps' unary part comes first. */
MS_INLINE int ms_symbol_unary_at(const ms_segment *segment) {
    return segment->count + segment->gap_zeros;
}

MS_INLINE int ms_gap_binary_at(const ms_segment *segment) {
    return ms_symbol_unary_at(segment) + segment->symbol_unary_bits;
}

MS_INLINE int ms_symbol_binary_at(const ms_segment *segment) {
    return ms_gap_binary_at(segment) + segment->count * segment->low_bits;
}

/* What its symbols take in all. Each zero in unary adds a binary bit. */
MS_INLINE int ms_symbol_bits(int count, int order, int unary_bits) {
    return count * order + (unary_bits > 0 ? 2 * unary_bits - count : 0);
}

/* With its header. */
MS_INLINE int ms_segment_words(const ms_segment *segment) {
    const int bits = ms_symbol_unary_at(segment) + segment->count * segment->low_bits +
                     ms_symbol_bits(segment->count, segment->order, segment->symbol_unary_bits);
    return 1 + (bits + 31) / 32;
}

/* A segment to be written, whose last column is `end` - 1. Its symbols have a fixed width so far,
 * and its gaps' zeros are still to be counted. They will be fewer than two for each entry. */
MS_INLINE ms_segment ms_segment_plan(int count, uint32_t base, uint32_t end, uint32_t all_symbols) {
    ms_segment segment = {NULL, count, base, end, 0, 0, 0, 0};
    for (uint32_t mean = (end - base) / (uint32_t)count - 1; mean > 1; mean /= 2)
        segment.low_bits++;
    segment.order = all_symbols > 0 ? ms_small_log2(all_symbols) + 1 : 0;
    return segment;
}

MS_INLINE int ms_symbol_zeros(uint32_t symbol, int order) {
    return ms_small_log2((symbol >> order) + 1);
}

/* Takes the code of this order, in which the symbols have so many zeros, if it is the shortest so
 * far. Orders are offered from 0 up, and it returns whether a higher one is worth a try. */
MS_INLINE bool ms_segment_offer(ms_segment *segment, int order, int zeros) {
    const int count = segment->count, unary_bits = count + zeros;
    if (unary_bits > MS_MOST_UNARY_BITS ||
        ms_symbol_bits(count, order, unary_bits) >=
            ms_symbol_bits(count, segment->order, segment->symbol_unary_bits))
        return segment->symbol_unary_bits == 0;
    segment->order = order;
    segment->symbol_unary_bits = unary_bits;
    return true;
}

/* A symbol's binary part, which has `order` + `zeros` bits, and the way back. */
MS_INLINE uint32_t ms_symbol_binary(uint32_t symbol, int order, int zeros) {
    return symbol + (1U << order) - (1U << (order + zeros));
}

MS_INLINE uint32_t ms_symbol_of(uint32_t window, int order, int zeros) {
    const uint32_t top = 1U << ((order + zeros) & 31);
    return (window & (top - 1)) + top - (1U << order);
}

/* --- Reading one entry after another --- */

/* The 32 bits from bit `at` on. */
MS_INLINE uint32_t ms_window_at(const uint32_t *bits, int at) {
    const uint32_t *word = bits + (at >> 5);
#ifdef __CUDA_ARCH__
    return __funnelshift_r(word[0], word[1], at);
#else
    uint64_t pair = 0;
    memcpy(&pair, word, sizeof pair);
    return (uint32_t)(pair >> (at & 31));
#endif
}

/* Counts the zeros from `*at` up to a set bit, which there is, and moves past that. */
MS_INLINE int ms_read_unary(const uint32_t *bits, int *at) {
    int zeros = 0;
    uint32_t window = 0;
    while (!(window = ms_window_at(bits, *at + zeros)))
        zeros += 32;
#ifdef __CUDA_ARCH__
    zeros += __ffs(window) - 1;
#else
    zeros += __builtin_ctz(window);
#endif
    *at += zeros + 1;
    return zeros;
}

typedef struct {
    int gap_unary_at, gap_binary_at, symbol_unary_at, symbol_binary_at;
} ms_cursor;

MS_INLINE ms_cursor ms_cursor_begin(const ms_segment *segment) {
    const ms_cursor cursor = {0, ms_gap_binary_at(segment), ms_symbol_unary_at(segment),
                              ms_symbol_binary_at(segment)};
    return cursor;
}

/* How many columns lie between the last entry, or the base, and the next. */
MS_INLINE uint32_t ms_next_gap(const ms_segment *segment, ms_cursor *cursor) {
    const uint32_t high = (uint32_t)ms_read_unary(segment->bits, &cursor->gap_unary_at);
    const uint32_t low = ms_window_at(segment->bits, cursor->gap_binary_at);
    cursor->gap_binary_at += segment->low_bits;
    return high << segment->low_bits | (low & ms_low_mask(segment->low_bits));
}

MS_INLINE uint32_t ms_next_symbol(const ms_segment *segment, ms_cursor *cursor) {
    const int zeros =
        segment->symbol_unary_bits > 0 ? ms_read_unary(segment->bits, &cursor->symbol_unary_at) : 0;
    const uint32_t window = ms_window_at(segment->bits, cursor->symbol_binary_at);
    cursor->symbol_binary_at += segment->order + zeros;
    return ms_symbol_of(window, segment->order, zeros);
}

/* The bits of the row's value in a column, or 0 if it has none there. */
MS_INLINE uint64_t ms_packed_find(const ms_packed_row *row, ms_dtype dtype, int32_t cols,
                                  int32_t column) {
    if (row->length == 0)
        return 0;
    const int32_t number = ms_segment_of_column(row, column);
    const ms_segment segment = ms_segment_read(row, number, cols);
    ms_cursor cursor = ms_cursor_begin(&segment);
    int64_t next = segment.base;
    for (int k = 0; k < segment.count && next <= column; k++) {
        next += (int64_t)ms_next_gap(&segment, &cursor) + 1;
        const uint32_t symbol = ms_next_symbol(&segment, &cursor);
        if (next - 1 == column)
            return ms_packed_value(row, dtype, (int64_t)number * MS_SEGMENT_ENTRIES + k, symbol);
    }
    return 0;
}
