/* Staging: rows that kernels cannot reach where they are get gathered into temporary blocks. Those
 * are numbered on from the matrix's last row, and the list of rows is rewritten to match. */
#ifndef MS_MATRIX_STAGE_H
#define MS_MATRIX_STAGE_H

#include "matrix/tally.h"

/* In a tally: a slot whose rows must be staged. */
enum { MS_STAGED = -1 };

typedef struct {
    ms_pick rows;
    ms_block *blocks[2]; /* one of each layout at most */
    int block_count;
} ms_stage;

/* Takes as many of `rows` as one staging buffer serves, and at least one. The scope keeps all. */
ms_status ms_stage_rows(ms_call *call, const ms_matrix *matrix, const ms_tally *tally,
                        const ms_axis *rows, ms_stage *stage);

#endif
