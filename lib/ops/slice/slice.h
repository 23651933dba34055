/* Slicing, for the operations that build on it. New matrices are the scope's. */
#pragma once

#include "ops/slice/csr.h"
#include "ops/slice/dense.h"

/* A slice of a checked layout, with its names, and counted as a conversion if it is one. Unlike the
 * functions that it builds on, it also takes a matrix that has not been turned. */
ms_status ms_slice(ms_call *call, const ms_query *query, ms_layout layout, ms_matrix **result);
ms_status ms_slice_check_layout(const ms_slice_options *options, ms_error *error);
