/* Sparse rows on the host as they arrive, validated and made canonical. */
#ifndef MS_MATRIX_CANONICAL_H
#define MS_MATRIX_CANONICAL_H

#include "matrix/matrix.h"

/* Requires that the offsets start at 0, never fall, and end at nnz. */
ms_status ms_offsets_check(const ms_csr *csr, ms_error *error);

/* All of the arrays, wherever they are and whatever they hold. */
ms_block_view ms_csr_arrays(const ms_csr *csr);

/* The rows of `csr` from `first` on, whose offsets are checked and on the host. */
ms_block_view ms_csr_view(const ms_csr *csr, int64_t first);

/* Writes `rows` rows of `from`, sorted and with repeats summed, to the rows from `to_row` on of one
 * of our CSR blocks. Its offset of `to_row` is set, and it has room for all entries of `from`. */
ms_status ms_canonical_copy(const ms_block_view *from, int64_t rows, const ms_block_shape *shape,
                            const ms_block_view *to, int64_t to_row, ms_error *error);

/* Groups entries by row, keeping their order. The arrays are `coo`'s or the scope's. */
ms_status ms_coo_group(ms_call *call, const ms_coo *coo, ms_csr *csr);

#endif
