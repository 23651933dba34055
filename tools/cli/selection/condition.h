/* Selecting by a condition on a column of an axis's table. */
#pragma once

#include "cli/selection/indices.h"
#include "cli/selection/syntax.h"

/* Takes the places at which all of a term's conditions hold. The caller frees the result, even if
 * this fails. */
ms_status conditions_resolve(const term *parsed, const axis *along, index_set *selected,
                             ms_error *error);
