/* Dense results, which may be larger than the device's budget. */
#pragma once

#include "matrix/matrix.h"

/* Enqueues the writing of the result's rows from `first` on to `out`, which kernels can access and
 * which is not empty. What it adds to the call's scope is released after it. */
typedef ms_status ms_row_writer(ms_call *call, int64_t first, const ms_dense *out,
                                const void *state);

/* Into a matrix of the scope's: one block if the device has room for that. */
ms_status ms_dense_output_matrix(ms_call *call, const ms_block_shape *shape,
                                 ms_row_writer *write_rows, const void *state, ms_matrix **matrix);

/* Into the caller's checked buffer. Waits if that is on the host. */
ms_status ms_dense_output_into(ms_call *call, const ms_dense *out, ms_row_writer *write_rows,
                               const void *state);
