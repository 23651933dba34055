/* Drawing rows by their weights, with replacement.
 *
 * Rows in memory are drawn independently. Those of a file have to come from a few runs at a time,
 * and yet each batch should be like the whole. So runs that are alike form a stratum, whose runs
 * are laid end to end in a new order for each epoch. A window that makes up some stretch of the
 * epoch draws on the same stretch of every stratum. Each window then has every stratum in its true
 * share, each row keeps its probability, and a run is read once, since the windows that need it
 * follow each other. */
#pragma once

#include "runtime/call.h"
#include "table/column.h"

/* The arrays are a scope's. Weights are whole numbers here, so that every machine draws alike. */
typedef struct {
    int64_t rows;
    int64_t *before; /* the weight of the positions before each, and then of all */

    /* If the rows are in runs: */
    const int64_t *run_bounds;
    int64_t *runs, run_count;       /* those that weigh anything, stratum by stratum */
    int64_t *strata, stratum_count; /* where each begins among those, and then the end */
    int64_t *shuffled;              /* the `runs` in an epoch's order */
    int64_t *shuffled_before;       /* the weight before each of them, and then of all */
} ms_draws;

/* What the rows of a matrix weigh: either or both of these. */
typedef struct {
    ms_vector weights;        /* on the host, with no data if there are none */
    const ms_column *classes; /* with categories, or NULL */
} ms_weighting;

/* For some rows on the host. Fails unless they have weights that can be drawn by. */
ms_status ms_draws_make(ms_call *call, const ms_weighting *weighting, const ms_axis *rows,
                        ms_draws *draws);

/* Sorts the runs, which bound positions of those rows, into about `strata` for each kind of run. */
ms_status ms_draws_stratify(ms_call *call, const ms_weighting *weighting, const ms_axis *rows,
                            const int64_t *run_bounds, int64_t run_count, int64_t strata,
                            ms_draws *draws);

/* Gives the runs an epoch's order. */
void ms_draws_shuffle(ms_draws *draws, uint64_t key);

/* The positions for the places of an epoch from `first` on, which are one window. */
void ms_draws_window(const ms_draws *draws, uint64_t key, int64_t first, int64_t count,
                     int64_t *positions);
