/* Matrices that hold a copy of the caller's arrays. The descriptions are checked, and the matrices
 * are the scope's. */
#ifndef MS_MATRIX_CREATE_H
#define MS_MATRIX_CREATE_H

#include "matrix/matrix.h"

ms_status ms_copy_csr(ms_call *call, const ms_csr *csr, ms_matrix **matrix);

/* Whether the arrays are valid, canonical CSR. Waits if they are on the device. */
ms_status ms_csr_is_canonical(ms_call *call, const ms_csr *csr, bool *canonical);

#endif
