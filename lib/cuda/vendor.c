#include "cuda/vendor.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

ms_status ms_vendor_load(const char *file, const ms_symbol *symbols, size_t count,
                         ms_error *error) {
    void *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    if (!library) {
        char path[PATH_MAX];
        (void)snprintf(path, sizeof path, "%s/%s", MS_CUDA_LIBRARY_DIR, file);
        library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    }
    if (!library)
        return ms_fail(error, MS_ERROR_UNSUPPORTED,
                       "products need %s: install it, or add its folder to LD_LIBRARY_PATH", file);
    for (size_t k = 0; k < count; k++) {
        void *function = dlsym(library, symbols[k].name);
        if (!function)
            return ms_fail(error, MS_ERROR_UNSUPPORTED, "%s lacks %s", file, symbols[k].name);
        memcpy(symbols[k].function, &function, sizeof function);
    }
    return MS_OK;
}

cudaDataType ms_vendor_type(ms_dtype dtype) {
    switch (dtype) {
    case MS_F64: return CUDA_R_64F;
    case MS_F16: return CUDA_R_16F;
    case MS_BF16: return CUDA_R_16BF;
    default: return CUDA_R_32F;
    }
}

const void *ms_vendor_one(ms_dtype dtype) {
    static const double wide = 1;
    static const float narrow = 1;
    return dtype == MS_F64 ? (const void *)&wide : &narrow;
}
