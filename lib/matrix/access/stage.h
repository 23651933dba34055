/* Staging: rows that a job cannot read where they are, are gathered into
 * temporary blocks. Those are numbered on from the matrix's last row, and the list of rows is
 * rewritten to match. */
#pragma once

#include "matrix/access/rows_per_block.h"

/* Among the rows per block: a slot whose rows must be staged. */
enum { MS_STAGED = -1 };

typedef struct {
    ms_resolved_selector rows;
    ms_block *blocks[MS_LAYOUTS]; /* at most one of each layout */
    int block_count;
} ms_stage;

/* Takes as many of `rows` as one staging buffer serves, and at least one. The scope keeps all. */
ms_status ms_stage_rows(ms_call *call, const ms_matrix *matrix, const ms_rows_per_block *per_block,
                        const ms_axis *rows, ms_stage *stage);
