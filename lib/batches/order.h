/* Which rows make which batch. An epoch is one sequence of the selected rows, of which each rank
 * takes a stretch. That is cut into windows of whole batches, and each window can be worked out
 * without those before it. */
#pragma once

#include "batches/draws.h"
#include "matrix/matrix.h"
#include "matrix/selector.h"

#include <matslice/batches.h>

typedef struct {
    ms_axis rows; /* on the host */
    uint64_t seed;
    int64_t hash; /* as in ms_batches_info */
    int64_t batch_rows, batch_count;
    int64_t share_first, share_rows; /* the stretch; it may wrap around */
    int64_t window_batches;
    int64_t window_capacity; /* in rows */
    bool reads_ahead;        /* windows keep to a few blocks of a source */

    /* If shuffled: the permutation for `epoch`, of the runs if there are any, and else of
     * `rows`. */
    int64_t *sequence;
    int64_t epoch;
    /* Run k has the positions of `rows` from run_bounds[k] to run_bounds[k + 1] - 1. */
    int64_t *run_bounds;
    int64_t run_count;
    ms_draws draws; /* in place of the permutation, if it has weights */
} ms_order;

/* `options` are checked, and their weights and the `rows` are on the host. `balance` has
 * categories. The arrays are the scope's. */
ms_status ms_order_make(ms_call *call, const ms_matrix *matrix, const ms_resolved_selector *rows,
                        const ms_batches_options *options, ms_order *order);

/* Writes a window's rows, and returns how many its batches have. */
int64_t ms_order_window(ms_order *order, int64_t epoch, int64_t window, int64_t *rows);

/* As ms_batches_list. */
ms_status ms_order_list(ms_order *order, int64_t epoch, int64_t first, int64_t batch_count,
                        int64_t *rows, int64_t *count, ms_error *error);
