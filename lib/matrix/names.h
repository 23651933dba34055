/* Handing a matrix's names on to a result. */
#ifndef MS_MATRIX_NAMES_H
#define MS_MATRIX_NAMES_H

#include "matrix/matrix.h"
#include "matrix/pick.h"

/* The names at a pick, or all of them if that is NULL, in a list that the scope keeps. The list is
 * NULL if `names` is, or if the pick is only on the device. */
ms_status ms_pick_names(ms_call *call, const ms_names *names, const ms_pick *pick,
                        ms_names **picked);

/* Gives a result that has no names those of the picked rows of `from`, with their labels. */
ms_status ms_name_rows(ms_call *call, ms_matrix *result, const ms_matrix *from,
                       const ms_pick *rows);

/* The same, and those of the picked columns. */
ms_status ms_name_slice(ms_call *call, ms_matrix *result, const ms_matrix *from,
                        const ms_pick *rows, const ms_pick *cols);

#endif
