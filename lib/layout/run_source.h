/* A source whose sparse rows lie in runs that are ready to be blocks, each CSR or packed. Unlike an
 * ms_row_source, it need not know the length of every row beforehand. */
#pragma once

#include "layout/layout.h"

#include <matslice/matrix.h>

typedef struct {
    ms_block_shape shape;
    int64_t first_row;
    int64_t longest_row; /* in entries; only a guide to how many rows to read at once */
} ms_stored_run;

/* It goes with an ms_row_source that has no offsets and no functions to read, whose `state` these
 * take. Any number of threads may call them. */
typedef struct {
    const ms_stored_run *runs;
    int64_t count, entries;
    /* Given a run's shape with fewer rows, sets its nnz and capacity for those from `first` on. */
    ms_status (*measure)(void *state, int64_t run, int64_t first, ms_block_shape *shape,
                         ms_error *error);
    /* Writes checked rows to a block of the run's layout, from where its first offset says. */
    ms_status (*read)(void *state, int64_t run, int64_t first, int64_t rows,
                      const ms_block_view *to, ms_read_cost *cost, ms_error *error);
} ms_run_source;
