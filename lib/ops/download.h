/* Reading a matrix back, block by block, so that it needs no room on the device. */
#pragma once

#include "matrix/matrix.h"

/* ms_matrix_download_csr, into checked arrays of the matrix's shape. */
ms_status ms_download_csr(ms_call *call, ms_matrix *matrix, ms_csr *csr);
