/* Small things that commands do with matrices and their values. */
#pragma once

#include <matslice/matrix.h>

bool is_floating(ms_dtype dtype);

/* Describing a live matrix cannot fail. */
ms_matrix_info info_of(ms_matrix *matrix);

/* Copies all cells to the host as `dtype`. The caller frees `cells->values` if this succeeds. */
ms_status download_cells(ms_matrix *matrix, ms_dtype dtype, ms_dense *cells, ms_error *error);

/* `band` is on the host, with i64 offsets and i32 columns, and lasts for the call. */
typedef ms_status band_visitor(const ms_csr *band, int64_t first_row, void *state, ms_error *error);

/* Visits all entries in bands of rows, about a million at a time, until `visit` fails. */
ms_status for_each_band(ms_matrix *matrix, band_visitor *visit, void *state, ms_error *error);

/* Replaces `*matrix` by one of that layout and type, unless it has them. */
ms_status convert_in_place(ms_matrix **matrix, ms_layout layout, ms_dtype dtype, ms_error *error);
