/* Leases of device arrays: what leases and exports have in common. */
#pragma once

#include "matrix/matrix.h"

#include <matslice/memory.h>

/* Pins the matrix in the call's scope, which also owns `blocks`: one for each slot, or exactly one
 * if the lease is joined. `stream`, unless NULL, is made to wait for the arrays. */
ms_status ms_lease_acquire(ms_call *call, ms_matrix *matrix, const ms_lease_options *options,
                           void *stream, ms_lease_block **blocks);

/* Ends the scope that inherited a lease, after the work now enqueued on `stream`. */
void ms_lease_release(ms_call *call, ms_scope *scope, void *stream);
