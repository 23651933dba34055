/* Small things that commands do with matrices and their values. */
#pragma once

#include <matslice/matrix.h>

bool is_floating(ms_dtype dtype);

/* Describing a live matrix cannot fail. */
ms_matrix_info info_of(ms_matrix *matrix);

/* Copies all cells to the host as `dtype`. The caller frees `cells->values` if this succeeds. */
ms_status download_cells(ms_matrix *matrix, ms_dtype dtype, ms_dense *cells, ms_error *error);

/* The same for the entries of the rows from `first` to `end` - 1, with i64 offsets and i32 columns.
 */
ms_status download_entries(ms_matrix *matrix, int64_t first, int64_t end, ms_csr *entries,
                           ms_error *error);
void free_entries(ms_csr *entries);

/* Replaces `*matrix` by one of that layout and type, unless it has them. */
ms_status convert_in_place(ms_matrix **matrix, ms_layout layout, ms_dtype dtype, ms_error *error);
