/* The jobs that turn CSR rows into packed ones, and back. */
#pragma once

#include "axis/axis.h"
#include "layout/view.h"

/* COUNT_WORDS: offsets[i] = the words that the CSR block's rows before i take when packed, for i
 * from 0 to `rows`. *total is the last of them.
 * PACK: writes the packed block, given those offsets. */
typedef struct {
    ms_block_view block, out;
    int64_t rows, cols;
    ms_dtype dtype;
    int64_t *offsets, *total;
} ms_pack_job;

/* COUNT_PACKED: offsets[i] = the entries of the packed rows at the positions before i, for i from 0
 * to the row count.
 * UNPACK: writes a CSR block with a row for each position, which is empty unless the matrix's is
 * packed. Its offsets are those less offsets[0]. */
typedef struct {
    ms_matrix_view matrix;
    ms_axis rows;
    int64_t *offsets;
    /* Only for UNPACK: */
    int64_t nnz;
    ms_block_view out;
    int64_t *renumbered; /* NULL, or gets ms_renumbered_row for each position */
} ms_unpack_job;

/* Where to find the row at a position, once the block that was written follows the matrix's last
 * row. A bad index stays one. */
MS_INLINE int64_t ms_renumbered_row(const ms_unpack_job *job, int64_t i) {
    const int64_t row = ms_axis_at(&job->rows, i);
    if (row < 0)
        return INT64_MAX;
    return ms_view_block(&job->matrix, row).layout == MS_LAYOUT_PACKED ? job->rows.length + i : row;
}
