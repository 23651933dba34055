/* The largest cells of each row of a query. */
#pragma once

#include "matrix/access/query.h"

/* Copies the caller's options and checks them. */
ms_status ms_top_k_options_read(ms_top_k_options *ours, const ms_top_k_options *theirs,
                                ms_error *error);

/* Requires buffers of so many rows, and spells out their strides. */
ms_status ms_tokens_check(const ms_tokens *out, int64_t rows, int64_t k, ms_tokens *checked,
                          ms_error *error);

/* Into the first rows of checked buffers, whose values have the query's type. */
ms_status ms_top_k_to_buffers(ms_call *call, const ms_query *query, const ms_top_k_options *options,
                              const ms_tokens *out);
