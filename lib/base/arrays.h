/* Checks on the caller's descriptions of arrays. They look at no array's contents. */
#pragma once

#include <matslice/arrays.h>

ms_status ms_shape_check(int64_t rows, int64_t cols, ms_error *error);

/* `name` says which vector it is, in messages. */
ms_status ms_vector_check(const ms_vector *vector, const char *name, ms_error *error);

/* Also requires `count` values of MS_F32 or MS_F64. */
ms_status ms_reals_check(const ms_vector *vector, const char *name, int64_t count, ms_error *error);

/* Requires a row and a column for each of the values. The indices are checked as selectors. */
ms_status ms_points_check(const ms_vector *rows, const ms_vector *cols, const ms_vector *values,
                          ms_error *error);

/* Copies `dense` to `checked`, with its row stride spelled out. */
ms_status ms_dense_check(const ms_dense *dense, ms_dense *checked, ms_error *error);

ms_status ms_csr_check(const ms_csr *csr, ms_error *error);
ms_status ms_coo_check(const ms_coo *coo, ms_error *error);

/* How many whole values of a checked type fit in `bytes`. */
int64_t ms_values_in(int64_t bytes, ms_dtype dtype);

/* The rows from `first` on of a checked description. */
ms_dense ms_dense_rows(const ms_dense *dense, int64_t first, int64_t rows);
