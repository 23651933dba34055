/* Indices along one axis of an input, and how the user counts or names them. */
#pragma once

#include "cli/input.h"

typedef struct {
    bool one_based, by_name;
} selection_options;

/* The rows or the columns of an input, as the user counts them. */
typedef struct {
    const input *source;
    ms_names_kind kind; /* MS_ROW_NAMES or MS_COLUMN_NAMES */
    selection_options options;
} axis;

int64_t axis_length(const axis *along);
const char *axis_noun(const axis *along); /* "row" or "column" */

/* The error for an index or a range that is outside the axis. */
ms_status fail_outside(const axis *along, const char *what, ms_error *error);

/* Turns an index as the user wrote it into one from 0, or fails naming it and the shape. */
ms_status axis_place(const axis *along, int64_t written, int64_t *index, ms_error *error);

/* Indices from 0, all inside their axis. */
typedef struct {
    int64_t start, step, count;
    int64_t *list;   /* owned; NULL selects start + k * step */
    int counts_from; /* for the user: 0 or 1 */
} index_set;

/* The caller frees what these make, even if they fail. */
ms_status index_set_allocate(index_set *selected, int64_t capacity, ms_error *error);
ms_status index_set_of_names(const axis *along, const char *const *names, int64_t count,
                             index_set *selected, ms_error *error);

void index_set_free(index_set *selected);

/* Spells a range out as a list. */
ms_status index_set_expand(index_set *selected, ms_error *error);

/* It borrows the list. */
ms_vector index_set_vector(const index_set *listed);
