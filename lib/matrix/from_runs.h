/* For the readers of files. */
#pragma once

#include "layout/run_source.h"

/* As ms_matrix_from_source, with a block for each run. */
ms_status ms_matrix_from_runs(ms_context *context, const ms_row_source *source,
                              const ms_run_source *runs, ms_matrix **matrix, ms_error *error);
