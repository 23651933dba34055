/* Slicing, for the operations that build on it. New matrices are the scope's. */
#pragma once

#include "matrix/access/query.h"

ms_status ms_slice_dense(ms_call *call, const ms_query *query, ms_matrix **result);

/* Waits. */
ms_status ms_slice_csr(ms_call *call, const ms_query *query, bool drop_zeros, ms_matrix **result);

/* Either of those, for a checked layout, with its names, and counted as a conversion if it is one.
 */
ms_status ms_slice(ms_call *call, const ms_query *query, ms_layout layout, ms_matrix **result);
ms_status ms_slice_check_layout(const ms_slice_options *options, ms_error *error);

/* All of a matrix: dense if it is, and else CSR. */
ms_status ms_matrix_copy(ms_call *call, ms_matrix *matrix, ms_matrix **copy);

/* Into a checked buffer of the query's shape and type, which may overlap the matrix. */
ms_status ms_slice_to_buffer(ms_call *call, const ms_query *query, const ms_dense *out);
