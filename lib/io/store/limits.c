#include "io/store/limits.h"

#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

/* What any file gets takes about a second to inflate or to index. Deflate reaches 1,032 to one on
 * constant data, as in an identity matrix, which is ordinary up to a few GiB. A table with one
 * nonzero in a hundred cells reaches about 70. */
#define FREE_BYTES (256 * MS_MIB)
#define LARGE_BYTES (2 * MS_GIB)
enum { MOST_RATIO = 1100, MOST_LARGE_RATIO = 256, FREE_ROWS = 1 << 27, ROWS_PER_VALUE = 256 };

#define ADVICE "; MATSLICE_TRUST_FILES=1 lifts the limit"

static bool files_are_trusted(void) {
    const char *setting = getenv("MATSLICE_TRUST_FILES");
    return setting && strcmp(setting, "1") == 0;
}

ms_status ms_check_expansion(const char *what, int64_t stored_bytes, int64_t bytes,
                             ms_error *error) {
    const int64_t limit_bytes = ms_min(FREE_BYTES + ms_times(stored_bytes, MOST_RATIO),
                                       LARGE_BYTES + ms_times(stored_bytes, MOST_LARGE_RATIO));
    if (bytes <= limit_bytes || files_are_trusted())
        return MS_OK;
    return ms_fail(error, MS_ERROR_FORMAT,
                   "%s would expand from %s to %s, past the limit of %s for that size" ADVICE, what,
                   ms_bytes(stored_bytes).text, ms_bytes(bytes).text, ms_bytes(limit_bytes).text);
}

ms_status ms_check_stream_expansion(const char *what, int64_t stored_bytes, int64_t taken_bytes,
                                    int64_t bytes, ms_error *error) {
    if (bytes <= FREE_BYTES)
        return MS_OK;
    const int64_t ratio = bytes / ms_max(taken_bytes, 1);
    return ms_check_expansion(what, stored_bytes, ms_max(bytes, ms_times(stored_bytes, ratio)),
                              error);
}

ms_status ms_check_rows(int64_t rows, int64_t stored, ms_error *error) {
    if (rows <= FREE_ROWS + ms_times(stored, ROWS_PER_VALUE) || files_are_trusted())
        return MS_OK;
    return ms_fail(error, MS_ERROR_SHAPE,
                   "it has %" PRId64 " rows for %" PRId64
                   " values, past the limit of %d rows plus %d for each value" ADVICE,
                   rows, stored, FREE_ROWS, ROWS_PER_VALUE);
}
