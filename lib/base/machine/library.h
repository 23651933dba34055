/* Shared libraries that are loaded on first use, because linking them would add their loading time
 * and their memory to every start. */
#pragma once

#include "base/error.h"

#include <stddef.h>

typedef struct {
    const char *name;
    void *pointer; /* the address of a pointer to that function or variable */
} ms_symbol;

typedef struct {
    const char *purpose;      /* the subject of the message if it is missing */
    const char *const *files; /* its possible names, up to a NULL */
    const char *folder;       /* where it lay at the build */
    const ms_symbol *symbols;
    size_t symbol_count;
} ms_library;

/* Loads it for good, and sets the pointers. A copy that the process has already comes first, then
 * one on the loader's path, and then one in the folder. */
ms_status ms_library_load(const ms_library *library, ms_error *error);
