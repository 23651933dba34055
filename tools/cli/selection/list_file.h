/* The files that a selection names with "@": indices, names or a mask. */
#pragma once

#include "cli/selection/indices.h"

/* The caller frees `selected`, even if this fails. */
ms_status list_file_read(const char *path, const axis *along, index_set *selected, ms_error *error);
