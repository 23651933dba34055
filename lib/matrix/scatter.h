/* Scattering updates into the rows of a dense table. */
#ifndef MS_MATRIX_SCATTER_H
#define MS_MATRIX_SCATTER_H

#include "matrix/matrix.h"

/* ms_matrix_scatter. */
ms_status ms_scatter(ms_call *call, ms_matrix *table, const ms_vector *indices,
                     const ms_dense *updates, const ms_scatter_options *options);

#endif
