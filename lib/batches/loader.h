/* Keeping the blocks of some rows in host memory, and reading them there on a thread of their own.
 *
 * That thread never touches the context: it fills copies, whose memory the blocks take over
 * afterwards. What finds no room or fails to be read is left to the slice that needs it, which
 * reports the error. None of these is for use within a call. */
#pragma once

#include "matrix/matrix.h"

typedef struct ms_loader ms_loader;

/* Starts reading. The rows are valid, and there is at least one. The matrix outlives the loader. */
ms_status ms_loader_open(ms_matrix *matrix, const int64_t *rows, int64_t count, ms_loader **loader,
                         ms_error *error);

/* Whether finishing would wait. Like the two below it accepts NULL. */
bool ms_loader_is_busy(const ms_loader *loader);

/* Waits for the thread, and then reads what there is now room for. */
void ms_loader_finish(ms_loader *loader);

/* Stops reading. Blocks are dropped from wherever the matrix is too large to stay. */
void ms_loader_close(ms_loader *loader);
