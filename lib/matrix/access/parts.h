/* Reading selected rows, wherever and however they are stored. They come in parts that one job can
 * take each. The rows of a resident matrix of a few blocks are one part. */
#pragma once

#include "matrix/matrix.h"
#include "matrix/selector.h"

typedef struct {
    int64_t first; /* the position in the selector of its first row */
    ms_axis rows;
    ms_matrix_view view;
} ms_part;

/* What a callback adds to the call's scope is released after it. */
typedef ms_status ms_part_callback(ms_call *call, const ms_part *part, void *state);

/* The parts are for jobs of one kind. If that does not read packed rows, they are unpacked for it,
 * which waits. A range is cut so that the blocks of a part travel in a kernel's parameters. */
ms_status ms_for_each_part(ms_call *call, ms_matrix *matrix, const ms_resolved_selector *rows,
                           ms_job_kind kind, ms_part_callback *callback, void *state);
