/* A matrix's fence: the place in the context's work after which it was complete. */
#pragma once

#include "matrix/matrix.h"

/* ms_matrix_mark_ready. */
ms_status ms_matrix_fence(ms_call *call, ms_matrix *matrix);

/* NULL if it has none, or has been read, written or moved since. */
void *ms_matrix_valid_fence(const ms_matrix *matrix);
