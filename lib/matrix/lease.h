/* Loans of device arrays: what leases and exports have in common. */
#ifndef MS_MATRIX_LEASE_H
#define MS_MATRIX_LEASE_H

#include "matrix/matrix.h"

#include <matslice/memory.h>

/* Pins the matrix in the call's scope, which also owns `blocks`: one for each slot, or exactly one
 * if the loan is joined. `stream`, unless NULL, is made to wait for the arrays. */
ms_status ms_loan_begin(ms_call *call, ms_matrix *matrix, const ms_lease_options *options,
                        void *stream, ms_lease_block **blocks);

/* Ends the scope that inherited a loan, after the work now enqueued on `stream`. */
void ms_loan_end(ms_call *call, ms_scope *scope, void *stream);

#endif
