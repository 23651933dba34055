/* Gathering runs of rows, from blocks on the host and from sources, into one block. Threads share
 * the runs, and other calls go on while they read. */
#pragma once

#include "matrix/matrix.h"

/* Rows that follow one another in a block. */
typedef struct {
    const ms_block *block;
    int64_t first, rows;
    bool from_source;
    int64_t entries; /* at most, or as ms_source_entries gives them */
} ms_row_run;

/* The block is in its source, or pinned on the host. */
ms_row_run ms_row_run_of(const ms_block *block, int64_t first, int64_t rows);

/* Makes a block that kernels can read, which the scope keeps, of the rows of at least one run.
 * Their blocks have one layout. */
ms_status ms_gather_runs(ms_call *call, const ms_row_run *runs, int64_t count, ms_block **gathered);
