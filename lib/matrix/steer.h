/* Residency at the caller's request. */
#ifndef MS_MATRIX_STEER_H
#define MS_MATRIX_STEER_H

#include "matrix/matrix.h"

/* Puts the whole matrix on the device, pinned by the call's scope. */
ms_status ms_matrix_settle(ms_call *call, ms_matrix *matrix);

#endif
