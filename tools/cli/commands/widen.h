/* Giving a matrix a type that holds what a command puts into it. */
#pragma once

#include "cli/input.h"

#include <matslice/update.h>

/* The first type, from `dtype` on to wider ones of its kind, that all of a matrix's values fit. It
 * is f64 if there is none. */
ms_status narrowest_type(ms_matrix *values, ms_dtype dtype, ms_dtype *narrowest, ms_error *error);

/* Converts an input to a type that holds its values, with a note if that is not the one it came in.
 * It refuses f64 for integers that this would round. */
ms_status widen(input *target, ms_layout layout, ms_dtype dtype, ms_error *error);

/* Whether an integer scatter has updates and results that fit the table's type. `updates` are i64,
 * and `rows` are valid. Fails if even i64 is too narrow. */
ms_status scatter_fits(ms_matrix *table, const ms_vector *rows, const ms_dense *updates,
                       ms_scatter_op op, bool *fits, ms_error *error);
