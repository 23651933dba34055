/* Reading picked rows, wherever they are kept. They come in parts that one job can take each; the
 * rows of a resident matrix of a few blocks are one part. */
#ifndef MS_MATRIX_VISIT_H
#define MS_MATRIX_VISIT_H

#include "matrix/matrix.h"
#include "matrix/pick.h"

typedef struct {
    int64_t first; /* the position in the pick of its first row */
    ms_axis rows;
    ms_matrix_view view;
} ms_part;

typedef enum {
    MS_FEW_BLOCKS_AT_ONCE, /* a range is cut so that its blocks travel in a kernel's parameters */
    MS_ALL_BLOCKS_AT_ONCE,
} ms_stride;

/* What a visitor adds to the call's scope is released after it. */
typedef ms_status ms_visitor(ms_call *call, const ms_part *part, void *state);

ms_status ms_visit(ms_call *call, ms_matrix *matrix, const ms_pick *rows, ms_stride stride,
                   ms_visitor *visitor, void *state);

#endif
