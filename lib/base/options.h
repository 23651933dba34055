/* Structs that begin with their size, so that old programs and new libraries understand each
 * other. */
#pragma once

#include <matslice/status.h>

#include <stddef.h>

/* Copies the caller's options (or none, if NULL) into our struct of `size` bytes. Fields that the
 * caller does not know are zero; a nonzero field that we do not know is refused. */
ms_status ms_options_read(void *ours, size_t size, const void *theirs, ms_error *error);

/* Copies as much of our struct of `size` bytes as the caller's has room for. */
ms_status ms_info_write(void *theirs, const void *ours, size_t size, ms_error *error);
