/* Checking that a matrix's values fit another type. */
#pragma once

#include "matrix/matrix.h"

/* ms_matrix_check_fit. */
ms_status ms_check_fit(ms_call *call, ms_matrix *matrix, ms_dtype dtype);
