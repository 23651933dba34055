/* The files that a selection names with "@": indices, names or a mask. */
#ifndef TOOLS_LIST_FILE_H
#define TOOLS_LIST_FILE_H

#include "picks.h"

/* The caller frees `picked`, even if this fails. */
ms_status list_file_read(const char *path, const axis *along, picks *picked, ms_error *error);

#endif
