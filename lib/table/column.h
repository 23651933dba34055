/* The inside of a table's column. It never changes, so it is shared by counting its owners.
 *
 * A stored column holds its arrays. An unread one holds only a way to get them. It stays inside
 * tables, and all that can be done with it is to take from it. */
#pragma once

#include "axis/axis.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/text/span.h"

#include <matslice/table.h>

#include <stdatomic.h>

typedef struct {
    /* Makes a stored column of `count` items, from `first` on. Calls never overlap. */
    ms_status (*read)(void *state, int64_t first, int64_t count, ms_column **column,
                      ms_error *error);
    void (*close)(void *state);
    void *state;
    int64_t cost;    /* of reading it all, in items */
    bool only_whole; /* it is never asked for a part */
} ms_column_reader;

struct ms_column {
    atomic_llong owners;
    int64_t count;
    ms_column_kind kind;
    int width;
    ms_buffer values, offsets, valid; /* as in ms_column_info; the last two may have no data */
    ms_column *categories;
    bool ordered;
    struct ms_unread_column *unread;
};

static inline bool ms_bit(const void *bits, int64_t k) {
    return ((const uint8_t *)bits)[k >> 3] >> (k & 7) & 1;
}

static inline void ms_bit_set(void *bits, int64_t k, bool value) {
    uint8_t *byte = (uint8_t *)bits + (k >> 3);
    *byte = (uint8_t)((*byte & ~(1U << (k & 7))) | (unsigned)value << (k & 7));
}

static inline bool ms_column_has(const ms_column *column, int64_t k) {
    return !column->valid.data || ms_bit(column->valid.data, k);
}

/* Item k of booleans, integers or codes. An unsigned one past 2^63 wraps around. */
static inline int64_t ms_column_integer(const ms_column *column, int64_t k) {
    if (column->kind == MS_BOOLEANS)
        return ms_bit(column->values.data, k);
    const int unused = column->kind == MS_SIGNED ? 64 - 8 * column->width : 0;
    return (int64_t)(ms_bits_load(column->values.data, column->width, k) << unused) >> unused;
}

/* The value type of MS_REALS of a width. */
static inline ms_dtype ms_real_type(int width) {
    return width == 8 ? MS_F64 : width == 4 ? MS_F32 : MS_F16;
}

static inline ms_text ms_column_string(const ms_column *column, int64_t k) {
    const int64_t *offsets = (const int64_t *)column->offsets.data;
    return (ms_text){column->values.data + offsets[k], column->values.data + offsets[k + 1]};
}

/* A stored column is made in three steps: it begins as zeros that are all valid, it is filled in,
 * and it ends. Strings are filled in by adding each to `values` and closing it, in order. */
ms_status ms_column_begin(ms_column_kind kind, int width, int64_t count, ms_column **column,
                          ms_error *error);

static inline void ms_column_close_string(ms_column *column, int64_t k) {
    ((int64_t *)column->offsets.data)[k + 1] = column->values.bytes;
}

/* Gives it the bits `valid`, unless it has them. Returns false if there is no memory. */
bool ms_column_make_nullable(ms_column *column);
void ms_column_set_missing(ms_column *column, int64_t k);

/* Turns MS_SIGNED numbers into checked codes, and shares the categories. */
ms_status ms_column_set_categories(ms_column *column, const ms_column *categories, bool ordered,
                                   ms_error *error);

/* Hands the column to `result`, or destroys it if `status` is a failure or memory ran out. */
ms_status ms_column_end(ms_column *column, ms_status status, ms_column **result, ms_error *error);

/* An unread column. It closes the reader once it has no more use for it, even if this fails. */
ms_status ms_column_of_reader(ms_column_reader reader, int64_t count, ms_column **column,
                              ms_error *error);

/* One more owner for the column, which may be NULL. */
ms_column *ms_column_share(const ms_column *column);

/* The items at some places on the host, or all of them if `places` is NULL, as a stored column.
 * The place -1 gives a missing item. An unread column keeps what it has read whole. */
ms_status ms_column_take(const ms_column *column, const ms_axis *places, ms_column **taken,
                         ms_error *error);

/* All of it, without its keeping anything. */
ms_status ms_column_read_once(const ms_column *column, ms_column **read, ms_error *error);

/* That of its reader, or 0 if nothing has to be read. */
int64_t ms_column_cost(const ms_column *column);
