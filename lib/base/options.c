#include "base/options.h"

#include "base/error.h"

#include <string.h>

/* Larger than any of our structs will grow: such a size was never set. */
enum { LARGEST_STRUCT_BYTES = 4096 };

static ms_status stated_size(const void *theirs, size_t *size, ms_error *error) {
    memcpy(size, theirs, sizeof *size);
    if (*size < sizeof *size || *size > LARGEST_STRUCT_BYTES)
        return ms_fail(error, MS_ERROR_ARGUMENT,
                       "a struct's `size` is %zu: set it to the struct's sizeof", *size);
    return MS_OK;
}

ms_status ms_options_read(void *ours, size_t size, const void *theirs, ms_error *error) {
    memset(ours, 0, size);
    if (!theirs)
        return MS_OK;
    size_t stated = 0;
    MS_TRY(stated_size(theirs, &stated, error));
    for (size_t k = size; k < stated; k++)
        if (((const char *)theirs)[k])
            return ms_fail(error, MS_ERROR_UNSUPPORTED,
                           "an option is set that matslice %s does not have", ms_version());
    memcpy(ours, theirs, stated < size ? stated : size);
    return MS_OK;
}

ms_status ms_info_write(void *theirs, const void *ours, size_t size, ms_error *error) {
    size_t stated = 0;
    MS_TRY(stated_size(theirs, &stated, error));
    memset(theirs, 0, stated);
    memcpy(theirs, ours, stated < size ? stated : size);
    memcpy(theirs, &stated, sizeof stated);
    return MS_OK;
}
