/* Which rows and columns a selection takes from a given matrix. */
#ifndef TOOLS_PICKS_H
#define TOOLS_PICKS_H

#include "command.h"
#include "input.h"
#include "syntax.h"

typedef struct {
    bool one_based, by_name;
} selection_options;

extern const option selection_option_table[];

/* Indices from 0, all inside their axis. */
typedef struct {
    int64_t start, step, count;
    int64_t *list;   /* owned; NULL picks start + k * step */
    int counts_from; /* for the user: 0 or 1 */
} picks;

typedef struct {
    picks rows, cols;
} region;

/* The rows or the columns of an input, as the user counts them. */
typedef struct {
    const input *source;
    ms_names_kind kind; /* MS_ROW_NAMES or MS_COLUMN_NAMES */
    selection_options options;
} axis;

int64_t axis_length(const axis *along);
const char *axis_noun(const axis *along); /* "row" or "column" */

/* Turns an index as the user wrote it into one from 0, or fails naming it and the shape. */
ms_status axis_place(const axis *along, int64_t written, int64_t *index, ms_error *error);

/* The caller frees what these make, even if they fail. */
ms_status picks_allocate(picks *picked, int64_t capacity, ms_error *error);
ms_status picks_of_names(const axis *along, const char *const *names, int64_t count, picks *picked,
                         ms_error *error);
ms_status picks_resolve(const term *parsed, const axis *along, picks *picked, ms_error *error);
ms_status region_resolve(const selection_terms *terms, const input *source,
                         const selection_options *options, region *picked, ms_error *error);
void picks_free(picks *picked);
void region_free(region *picked);

region region_whole(int64_t rows, int64_t cols);

/* Spells a range out as a list. */
ms_status picks_expand(picks *picked, ms_error *error);

/* These borrow the lists. */
ms_selection region_selection(const region *picked);
ms_vector picks_vector(const picks *listed);

#endif
