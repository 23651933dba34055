/* Handing a matrix's names and tables on to a result. */
#pragma once

#include "matrix/matrix.h"
#include "matrix/selector.h"

/* The names at a selector, or all of them if that is NULL, in a list that the scope keeps. The list
 * is NULL if `names` is, or if the selector is only on the device. */
ms_status ms_selected_names(ms_call *call, const ms_names *names,
                            const ms_resolved_selector *resolved, ms_names **selected);

/* Gives one axis of a result the names and the table of an axis of `from`, at a selector, or whole
 * if that is NULL. Labels go along from rows to rows. */
ms_status ms_name_axis(ms_call *call, ms_matrix *result, ms_names_kind axis, const ms_matrix *from,
                       ms_names_kind from_axis, const ms_resolved_selector *selected);

/* The same for both axes of a batch. Few loops ask for its names, and a shuffled one would have to
 * read them all before its first batch, so long lists are left in their file until then. */
ms_status ms_name_batch(ms_call *call, ms_matrix *batch, const ms_matrix *from,
                        const ms_resolved_selector *rows, const ms_resolved_selector *cols);
