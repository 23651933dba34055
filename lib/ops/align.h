/* Matching an axis of a matrix with other names. */
#pragma once

#include "matrix/matrix.h"

/* Replaces `*matrix` by what ms_matrix_align makes of it, which the scope keeps. `wanted` is read,
 * or NULL. `what` is the matrix's name in messages. */
ms_status ms_align(ms_call *call, ms_matrix **matrix, ms_names_kind axis, const ms_names *wanted,
                   const char *what);
