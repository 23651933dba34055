#include "base/machine/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

static void *open_any(const ms_library *library, const char *folder, int flags) {
    void *handle = NULL;
    for (const char *const *file = library->files; *file && !handle; file++) {
        char path[PATH_MAX];
        (void)snprintf(path, sizeof path, "%s%s%s", folder, *folder ? "/" : "", *file);
        handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL | flags);
    }
    return handle;
}

ms_status ms_library_load(const ms_library *library, ms_error *error) {
    void *handle = open_any(library, "", RTLD_NOLOAD);
    handle = handle ? handle : open_any(library, "", 0);
    handle = handle ? handle : open_any(library, library->folder, 0);
    if (!handle)
        return ms_fail(error, MS_ERROR_UNSUPPORTED,
                       "%s need %s: install it, or add its folder to LD_LIBRARY_PATH",
                       library->purpose, library->files[0]);
    for (size_t k = 0; k < library->symbol_count; k++) {
        const ms_symbol *symbol = &library->symbols[k];
        void *address = dlsym(handle, symbol->name);
        if (!address)
            return ms_fail(error, MS_ERROR_UNSUPPORTED, "%s lacks %s", library->files[0],
                           symbol->name);
        memcpy(symbol->pointer, &address, sizeof address);
    }
    return MS_OK;
}
