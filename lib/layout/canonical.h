/* Sparse rows on the host as they arrive, validated and made canonical. */
#pragma once

#include "layout/layout.h"

/* Whether the columns of a block's first rows rise strictly, and lie within the matrix. */
bool ms_rows_are_canonical(const ms_block_view *block, int64_t rows, int64_t cols);

/* Writes `rows` rows of `from`, sorted and with repeats summed, to the rows from `to_row` on of one
 * of our CSR blocks. Its offset of `to_row` is set, and it has room for all entries of `from`.
 * Either array of those may lie where it is to go already. */
ms_status ms_canonical_copy(const ms_block_view *from, int64_t rows, const ms_block_shape *shape,
                            const ms_block_view *to, int64_t to_row, ms_error *error);
