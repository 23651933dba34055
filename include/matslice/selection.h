/* Selections: one selector per axis. Two lists cross, and the result is always two-dimensional. */
#ifndef MATSLICE_SELECTION_H
#define MATSLICE_SELECTION_H

#include <matslice/arrays.h>
#include <matslice/context.h>

/* A bound of a range that is left out, as in `5:` or `::-1`. */
#define MS_OPEN INT64_MIN

typedef struct ms_prepared_selector ms_prepared_selector;

typedef enum {
    MS_SELECT_ALL = 0,
    MS_SELECT_RANGE,
    MS_SELECT_INDEX,
    MS_SELECT_LIST,
    MS_SELECT_MASK,
    MS_SELECT_PREPARED,
} ms_selector_kind;

/* Made by the functions below. It owns nothing: host items are read during the call that takes the
 * selector, and device items when that call's work runs. */
typedef struct {
    ms_selector_kind kind;
    int64_t start, stop, step;
    ms_vector items;
    const ms_prepared_selector *prepared;
} ms_selector;

/* All zeros, or a NULL pointer, selects everything. */
typedef struct {
    ms_selector rows, cols;
} ms_selection;

/* The whole axis, as is a selector of all zeros. */
MS_API ms_selector ms_select_all(void);

/* NumPy's start:stop:step. Negative bounds count from the end, and bounds are clamped to the axis.
 * The step is not 0. */
MS_API ms_selector ms_select_range(int64_t start, int64_t stop, int64_t step);

/* One index; a negative one counts from the end. An error if outside the axis. */
MS_API ms_selector ms_select_index(int64_t index);

/* MS_I32 or MS_I64 indices in any order, repeats and negatives allowed. An index outside the axis
 * fails the call with MS_ERROR_INDEX, unless the list is on a GPU. There it reads NaN, or 0 for an
 * integer result. The first call on the context after the kernel has run then fails in that way,
 * and does nothing. Calls that only describe an object or order streams do not count. */
MS_API ms_selector ms_select_list(ms_vector indices);

/* One MS_U8 per index of the axis; nonzero keeps it. Using a mask on the device waits, since the
 * shape of the result depends on it. */
MS_API ms_selector ms_select_mask(ms_vector mask);

/* It must be of the same context and length as the axis that it is used on. */
MS_API ms_selector ms_select_prepared(const ms_prepared_selector *prepared);

/* Validates, uploads and indexes a selector once, for any axis of `length` in this context. It
 * takes a copy of the items, waiting if they are on the device. The caller owns the result, whose
 * device memory counts against the budget. */
MS_API ms_status ms_selector_prepare(ms_context *context, const ms_selector *selector,
                                     int64_t length, ms_prepared_selector **prepared,
                                     ms_error *error);

/* Work that is already enqueued with it still completes. */
MS_API void ms_prepared_selector_destroy(ms_prepared_selector *prepared);

/* How many indices the selector takes from an axis of `length`. It validates the selector, and
 * refuses a mask on the device: prepare that first. */
MS_API ms_status ms_selector_count(const ms_selector *selector, int64_t length, int64_t *count,
                                   ms_error *error);

#endif
