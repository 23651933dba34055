/* Reading a matrix as a job would that knows only CSR. The library's inner headers are not C++. */
#pragma once

#include <matslice/matslice.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The selected rows, made dense again. It fails if it is handed a block that is not CSR. */
ms_status read_rows_as_csr(ms_matrix *matrix, const ms_selection *selection, ms_matrix **result,
                           ms_error *error);

/* A matrix of the decoded blocks. */
ms_status read_blocks_as_csr(ms_matrix *matrix, ms_matrix **result, ms_error *error);

#ifdef __cplusplus
}
#endif
