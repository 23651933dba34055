/* Slices with dense results, and copies. New matrices are the scope's. */
#pragma once

#include "matrix/access/query.h"

ms_status ms_slice_dense(ms_call *call, const ms_query *query, ms_matrix **result);

/* Into a checked buffer of the query's shape and type, which may overlap the matrix. */
ms_status ms_slice_to_buffer(ms_call *call, const ms_query *query, const ms_dense *out);

/* A slice in the layout of its matrix: dense if that is, and else CSR. */
ms_status ms_slice_alike(ms_call *call, const ms_query *query, ms_matrix **result);

/* The same for all of a matrix. */
ms_status ms_matrix_copy(ms_call *call, ms_matrix *matrix, ms_matrix **copy);
