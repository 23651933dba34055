/* Handing a matrix's names on to a result. */
#pragma once

#include "matrix/matrix.h"
#include "matrix/selector.h"

/* The names at a selector, or all of them if that is NULL, in a list that the scope keeps. The list
 * is NULL if `names` is, or if the selector is only on the device. */
ms_status ms_selected_names(ms_call *call, const ms_names *names,
                            const ms_resolved_selector *resolved, ms_names **selected);

/* Gives a result that has no names those of the selected rows of `from`, with their labels. */
ms_status ms_name_rows(ms_call *call, ms_matrix *result, const ms_matrix *from,
                       const ms_resolved_selector *rows);

/* The same, and those of the selected columns. */
ms_status ms_name_slice(ms_call *call, ms_matrix *result, const ms_matrix *from,
                        const ms_resolved_selector *rows, const ms_resolved_selector *cols);
