/* Slices with CSR results. */
#pragma once

#include "matrix/access/query.h"

/* The result is the scope's. Waits. */
ms_status ms_slice_csr(ms_call *call, const ms_query *query, bool drop_zeros, ms_matrix **result);
