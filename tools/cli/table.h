/* A matrix as an aligned table that fits the terminal: its corners, if it is large. */
#pragma once

#include "cli/selection/region.h"

/* An axis without names is labelled with its indices in the input. */
ms_status table_print(ms_matrix *matrix, const region *origin, const ms_names *row_names,
                      const ms_names *column_names, ms_error *error);
