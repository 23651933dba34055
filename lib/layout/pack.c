/* Packing a row on the host. The result is the same as that of kernels/packed/pack.cu. */
#include "base/machine/simd.h"
#include "layout/packed.h"

#include <stdlib.h>

enum { SLOTS = 2 * MS_MOST_DICTIONARY_VALUES };

/* The distinct values of a row, in rising order of their bits, and a hash table of their ranks. */
typedef struct {
    uint64_t values[MS_MOST_DICTIONARY_VALUES];
    int16_t slots[SLOTS]; /* -1 if empty */
    unsigned mask;
} dictionary;

static int16_t *slot_of(dictionary *self, uint64_t bits) {
    for (unsigned k = (unsigned)(bits * 0x9e3779b97f4a7c15U >> 48);; k++) {
        int16_t *slot = &self->slots[k & self->mask];
        if (*slot < 0 || self->values[*slot] == bits)
            return slot;
    }
}

static void empty_slots(dictionary *self) {
    memset(self->slots, 0xff, (self->mask + 1) * sizeof *self->slots);
}

static int compare_bits(const void *left, const void *right) {
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Returns how many values there are, or 0 if they are too many. */
static int build_dictionary(dictionary *self, const ms_row *row, int width) {
    int size = 0;
    self->mask = (unsigned)ms_min((int64_t)2 << ms_bit_width(row->length), SLOTS) - 1;
    empty_slots(self);
    for (int32_t k = 0; k < row->length; k++) {
        const uint64_t bits = ms_bits_load(row->values, width, k);
        int16_t *slot = slot_of(self, bits);
        if (*slot >= 0)
            continue;
        if (!ms_dictionary_pays(size + 1, row->length, width))
            return 0;
        self->values[size] = bits;
        *slot = (int16_t)size++;
    }
    qsort(self->values, (size_t)size, sizeof *self->values, compare_bits);
    empty_slots(self);
    for (int rank = 0; rank < size; rank++)
        *slot_of(self, self->values[rank]) = (int16_t)rank;
    return size;
}

MS_IN_CALLER ms_packed_row choose_coding(const ms_row *row, dictionary *distinct, ms_dtype dtype) {
    const int width = ms_width(dtype);
    int32_t least = INT32_MAX;
    int others = 0;
    for (int32_t k = 0; k < row->length; k++) {
        const uint64_t bits = ms_bits_load(row->values, width, k);
        const int32_t number = ms_whole_of_bits(bits, dtype);
        others |= ms_bits_of_whole(number, dtype) != bits;
        least = number < least ? number : least;
    }
    if (!others)
        return ms_packed_row_of(row->length, MS_WHOLE_VALUES, least, width);
    const int size = build_dictionary(distinct, row, width);
    return ms_packed_row_of(row->length, size > 0 ? MS_RANKED_VALUES : MS_RAW_VALUES, size, width);
}

static void write_table(const ms_row *row, const ms_packed_row *packed, const dictionary *distinct,
                        int width, uint32_t *out) {
    char *table = (char *)(out + packed->table_at);
    if (packed->coding != MS_WHOLE_VALUES)
        out[packed->segments_at - 1] = 0;
    if (packed->coding == MS_RAW_VALUES)
        memcpy(table, row->values, (size_t)row->length * (size_t)width);
    for (int64_t k = 0; packed->coding == MS_RANKED_VALUES && k < packed->parameter; k++)
        memcpy(table + k * width, &distinct->values[k], (size_t)width);
}

typedef struct {
    ms_segment segment;
    uint32_t gaps[MS_SEGMENT_ENTRIES], symbols[MS_SEGMENT_ENTRIES];
} segment_plan;

MS_IN_CALLER int count_symbol_zeros(const segment_plan *plan, int order) {
    int zeros = 0;
    for (int k = 0; k < plan->segment.count; k++)
        zeros += ms_symbol_zeros(plan->symbols[k], order);
    return zeros;
}

MS_IN_CALLER void find_gaps(const void *columns, int64_t first, int count, uint32_t *gaps,
                            int width) {
    for (int k = 1; k < count; k++)
        gaps[k] = (uint32_t)(ms_index_load(columns, width, first + k) -
                             ms_index_load(columns, width, first + k - 1) - 1);
}

MS_IN_CALLER void plan_segment(const ms_row *row, const ms_packed_row *packed, dictionary *distinct,
                               int32_t number, segment_plan *plan, ms_dtype dtype) {
    const int count = ms_segment_count_of(row->length, number), width = ms_width(dtype);
    const int32_t first = number * MS_SEGMENT_ENTRIES, least = packed->parameter;
    const void *values = (const char *)row->values + (int64_t)first * width;
    const uint32_t base = first > 0 ? (uint32_t)ms_row_column(row, first - 1) + 1 : 0;
    plan->gaps[0] = (uint32_t)ms_row_column(row, first) - base;
    if (row->column_width == 2)
        find_gaps(row->columns, first, count, plan->gaps, 2);
    else
        find_gaps(row->columns, first, count, plan->gaps, 4);
    if (packed->coding == MS_WHOLE_VALUES)
        for (int k = 0; k < count; k++)
            plan->symbols[k] =
                (uint32_t)(ms_whole_of_bits(ms_bits_load(values, width, k), dtype) - least);
    else if (packed->coding == MS_RANKED_VALUES)
        for (int k = 0; k < count; k++)
            plan->symbols[k] = (uint32_t)*slot_of(distinct, ms_bits_load(values, width, k));
    else
        memset(plan->symbols, 0, (size_t)count * sizeof *plan->symbols);
    uint32_t all_symbols = 0, gap_zeros = 0;
    for (int k = 0; k < count; k++)
        all_symbols |= plan->symbols[k];
    ms_segment *segment = &plan->segment;
    *segment = ms_segment_plan(count, base, (uint32_t)ms_row_column(row, first + count - 1) + 1,
                               all_symbols);
    for (int k = 0; k < count; k++)
        gap_zeros += plan->gaps[k] >> segment->low_bits;
    segment->gap_zeros = (int)gap_zeros;
    for (int order = 0, widest = segment->order;
         order < widest && ms_segment_offer(segment, order, count_symbol_zeros(plan, order));)
        order++;
}

/* It stores eight bytes at a time, and so needs that many to spare. */
typedef struct {
    char *next;
    uint64_t pending;
    int pending_bits; /* fewer than 8 */
} bit_writer;

MS_IN_CALLER void put(bit_writer *self, uint64_t bits, int count) {
    self->pending |= bits << self->pending_bits;
    self->pending_bits += count;
    memcpy(self->next, &self->pending, sizeof self->pending);
    self->next += self->pending_bits >> 3;
    self->pending >>= self->pending_bits & ~7;
    self->pending_bits &= 7;
}

MS_IN_CALLER void put_unary(bit_writer *self, int zeros) {
    for (; zeros >= 32; zeros -= 32)
        put(self, 0, 32);
    put(self, (uint64_t)1 << zeros, zeros + 1);
}

MS_IN_CALLER void write_segment(const segment_plan *plan, uint32_t *out) {
    const ms_segment segment = plan->segment;
    const int words = ms_segment_words(&segment);
    uint32_t built[MS_MOST_SEGMENT_WORDS + 2];
    int zeros[MS_SEGMENT_ENTRIES];
    bit_writer writer = {(char *)built, 0, 0};
    for (int k = 0; k < segment.count; k++)
        zeros[k] = ms_symbol_zeros(plan->symbols[k], segment.order);
    put(&writer, ms_segment_header(&segment), 32);
    for (int k = 0; k < segment.count; k++)
        put_unary(&writer, (int)(plan->gaps[k] >> segment.low_bits));
    for (int k = 0; segment.symbol_unary_bits > 0 && k < segment.count; k++)
        put_unary(&writer, zeros[k]);
    for (int k = 0; k < segment.count; k++)
        put(&writer, plan->gaps[k] & ms_low_mask(segment.low_bits), segment.low_bits);
    for (int k = 0; k < segment.count; k++)
        put(&writer, ms_symbol_binary(plan->symbols[k], segment.order, zeros[k]),
            segment.order + zeros[k]);
    put(&writer, 0, 0); /* clears the rest of the last word */
    memcpy(out, built, (size_t)words * sizeof *out);
}

MS_IN_CALLER int64_t pack_as(const ms_row *row, uint32_t *out, ms_dtype dtype) {
    dictionary distinct;
    segment_plan plan;
    const ms_packed_row packed = choose_coding(row, &distinct, dtype);
    if (out) {
        ms_packed_header_write(&packed, out);
        write_table(row, &packed, &distinct, ms_width(dtype), out);
    }
    int64_t place = 0;
    for (int32_t number = 0; number < packed.segment_count; number++) {
        plan_segment(row, &packed, &distinct, number, &plan, dtype);
        if (out && number > 0) {
            out[ms_directory_at(number)] = (uint32_t)place;
            out[ms_directory_at(number) + 1] = plan.segment.base;
        }
        if (out)
            write_segment(&plan, out + packed.segments_at + place);
        place += ms_segment_words(&plan.segment);
    }
    return packed.segments_at + place;
}

/* The usual type gets loops with no tests for the others. */
MS_VECTORIZED int64_t pack(const ms_row *row, ms_dtype dtype, uint32_t *out) {
    return dtype == MS_F32 ? pack_as(row, out, MS_F32) : pack_as(row, out, dtype);
}

int64_t ms_pack_row(const ms_row *row, ms_dtype dtype, uint32_t *out) {
    return row->length > 0 ? pack(row, dtype, out) : 0;
}
