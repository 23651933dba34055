/* Residency at the caller's request. */
#pragma once

#include "matrix/matrix.h"

/* Puts the whole matrix on the device, pinned by the call's scope. */
ms_status ms_matrix_make_resident(ms_call *call, ms_matrix *matrix);
