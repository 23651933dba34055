#include "layout/canonical.h"

#include "base/error.h"
#include "base/fit.h"
#include "base/machine/simd.h"
#include "base/sort.h"
#include "base/threads.h"

#include <stdlib.h>

/* A row's entries on their way from `from_begin` in one block to `to_begin` in another. */
typedef struct {
    const ms_block_view *from, *to;
    const ms_block_shape *shape;
    int64_t from_begin, to_begin, length;
} row_move;

typedef struct {
    ms_key_value *pairs;
    int64_t capacity;
} sort_space;

/* What stands for a row's length after a failure. Below these, SUM_TOO_LARGE - c stands for the
 * repeats in column c. */
enum { BAD_COLUMN = -1, NO_MEMORY = -2, SUM_TOO_LARGE = -3 };

/* Stores the sum of some repeats, rounded once, and returns whether it fits. */
static bool store_sum(const ms_key_value *repeats, int64_t count, ms_dtype dtype, void *values,
                      int64_t k) {
    __extension__ __int128 whole = 0;
    double real = -0.0;
    for (const ms_key_value *next = repeats; next < repeats + count; next++) {
        uint64_t cell = 0;
        ms_bits_store(&cell, ms_width(dtype), 0, next->item);
        whole += (int64_t)next->item;
        real += ms_value_load(&cell, dtype, 0);
    }
    if (dtype == MS_I64) {
        ((int64_t *)values)[k] = (int64_t)whole;
        return whole == (int64_t)whole;
    }
    const ms_value_range range = ms_range_of(dtype);
    ms_value_store(values, dtype, k, real);
    return ms_range_holds(&range, real);
}

static int64_t sort_row(const row_move *move, sort_space *space) {
    if (space->capacity < move->length) {
        free(space->pairs);
        space->pairs = malloc(2 * (size_t)move->length * sizeof *space->pairs);
        space->capacity = space->pairs ? move->length : 0;
    }
    ms_key_value *pairs = space->pairs;
    if (!pairs)
        return NO_MEMORY;
    const ms_block_view *from = move->from, *to = move->to;
    const int width = ms_width(move->shape->dtype);
    for (int64_t k = 0; k < move->length; k++)
        pairs[k] =
            (ms_key_value){ms_index_load(from->columns, from->column_width, move->from_begin + k),
                           ms_bits_load(from->values, width, move->from_begin + k)};
    ms_sort(pairs, pairs + move->length, move->length);

    int64_t end = move->to_begin;
    for (int64_t k = 0, next = 1; k < move->length; k = next++, end++) {
        while (next < move->length && pairs[next].key == pairs[k].key)
            next++;
        ms_index_store(to->columns, to->column_width, end, pairs[k].key);
        ms_bits_store(to->values, width, end, pairs[k].item);
        if (next - k > 1 && !store_sum(pairs + k, next - k, move->shape->dtype, to->values, end))
            return SUM_TOO_LARGE - pairs[k].key;
    }
    return end - move->to_begin;
}

/* The first of some entries whose column is outside the matrix, or -1. */
static int64_t first_outside(const ms_block_view *from, int64_t begin, int64_t count,
                             int64_t cols) {
    for (int64_t k = begin; k < begin + count; k++)
        if ((uint64_t)ms_index_load(from->columns, from->column_width, k) >= (uint64_t)cols)
            return k;
    return -1;
}

static void place(void *to, const void *from, int64_t bytes) {
    if (to != from)
        memcpy(to, from, (size_t)bytes);
}

/* Whether the columns rise strictly, and lie within the matrix. */
MS_IN_CALLER bool is_canonical(const void *columns, int width, int64_t begin, int64_t end,
                               int64_t cols) {
    int falls = 0;
    for (int64_t k = begin + 1; k < end; k++)
        falls |= ms_index_load(columns, width, k) <= ms_index_load(columns, width, k - 1);
    return !falls && ms_index_load(columns, width, begin) >= 0 &&
           ms_index_load(columns, width, end - 1) < cols;
}

bool ms_rows_are_canonical(const ms_block_view *block, int64_t rows, int64_t cols) {
    for (int64_t row = 0; row < rows; row++) {
        const int64_t begin = ms_block_offset(block, row), end = ms_block_offset(block, row + 1);
        if (begin < end &&
            !(block->column_width == 2 ? is_canonical(block->columns, 2, begin, end, cols)
                                       : is_canonical(block->columns, 4, begin, end, cols)))
            return false;
    }
    return true;
}

MS_IN_CALLER bool copy_if_canonical(const row_move *move, int width) {
    const void *from = move->from->columns;
    void *to = move->to->columns;
    const int64_t begin = move->from_begin, to_begin = move->to_begin, length = move->length;
    if (!is_canonical(from, width, begin, begin + length, move->shape->cols))
        return false;
    if (move->to->column_width == width)
        place((char *)to + to_begin * width, (const char *)from + begin * width, length * width);
    else if (move->to->column_width == 2)
        for (int64_t k = 0; k < length; k++)
            ms_index_store(to, 2, to_begin + k, ms_index_load(from, width, begin + k));
    else
        for (int64_t k = 0; k < length; k++)
            ms_index_store(to, 4, to_begin + k, ms_index_load(from, width, begin + k));
    return true;
}

/* Returns the row's new length, or one of the failures. */
MS_VECTORIZED int64_t move_row(const row_move *move, sort_space *space) {
    const ms_block_view *from = move->from;
    if (move->length == 0)
        return 0;
    if (!(from->column_width == 2   ? copy_if_canonical(move, 2)
          : from->column_width == 4 ? copy_if_canonical(move, 4)
                                    : copy_if_canonical(move, 8)))
        return first_outside(from, move->from_begin, move->length, move->shape->cols) >= 0
                   ? BAD_COLUMN
                   : sort_row(move, space);
    const int64_t width = ms_width(move->shape->dtype);
    place((char *)move->to->values + move->to_begin * width,
          (const char *)from->values + move->from_begin * width, move->length * width);
    return move->length;
}

static ms_status refuse_row(const ms_block_view *from, int64_t row, int64_t cols, ms_error *error) {
    const int64_t begin = ms_block_offset(from, row);
    const int64_t k = first_outside(from, begin, ms_block_offset(from, row + 1) - begin, cols);
    if (k < 0)
        return ms_fail_no_memory(error);
    return ms_fail(error, MS_ERROR_INDEX,
                   "row %" PRId64 " has an entry in column %" PRId64
                   ", outside a matrix of %" PRId64 " columns",
                   from->first_row + row, ms_index_load(from->columns, from->column_width, k),
                   cols);
}

static void slide(void *array, int64_t width, int64_t to, int64_t from, int64_t count) {
    memmove((char *)array + to * width, (char *)array + from * width, (size_t)(count * width));
}

typedef struct {
    const ms_block_view *from, *to;
    const ms_block_shape *shape;
    int64_t shift;    /* from an entry's place in one block to that in the other */
    int64_t *lengths; /* of the rows, once they are moved */
} block_move;

static void move_rows(const void *state, ms_share share) {
    const block_move *self = state;
    sort_space space = {0};
    for (int64_t row = share.first; row < share.end; row++) {
        const int64_t begin = ms_block_offset(self->from, row);
        const row_move move = {self->from,          self->to,
                               self->shape,         begin,
                               begin + self->shift, ms_block_offset(self->from, row + 1) - begin};
        self->lengths[row] = move_row(&move, &space);
    }
    free(space.pairs);
}

/* Threads first move each row to where it would lie if nothing repeated, and note its length. One
 * pass then turns the lengths into offsets, and closes the gaps that repeats left. */
ms_status ms_canonical_copy(const ms_block_view *from, int64_t rows, const ms_block_shape *shape,
                            const ms_block_view *to, int64_t to_row, ms_error *error) {
    int64_t *offsets = (int64_t *)to->offsets + to_row;
    const int64_t shift = offsets[0] - ms_block_offset(from, 0);
    const int64_t entries = ms_block_offset(from, rows) - ms_block_offset(from, 0);
    ms_parallel_for(rows, ms_grain(entries / ms_max(rows, 1)), move_rows,
                    &(block_move){from, to, shape, shift, offsets + 1});
    for (int64_t row = 0; row < rows; row++) {
        const int64_t length = offsets[row + 1], begin = ms_block_offset(from, row) + shift;
        if (length <= SUM_TOO_LARGE)
            return ms_fail(error, MS_ERROR_RANGE,
                           "the repeated entries in row %" PRId64 ", column %" PRId64
                           " add up to more than %s holds: use a wider type",
                           from->first_row + row, SUM_TOO_LARGE - length,
                           ms_dtype_name(shape->dtype));
        if (length < 0)
            return refuse_row(from, row, shape->cols, error);
        if (begin != offsets[row]) {
            slide(to->columns, to->column_width, offsets[row], begin, length);
            slide(to->values, ms_width(shape->dtype), offsets[row], begin, length);
        }
        offsets[row + 1] = offsets[row] + length;
    }
    return MS_OK;
}
