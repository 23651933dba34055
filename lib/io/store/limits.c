#include "io/store/limits.h"

#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

/* What any file gets takes under a second to inflate or to index. Deflate reaches 1,032 to one on
 * constant data, and a table with one nonzero in a hundred cells about 70. */
#define FREE_BYTES (128 * MS_MIB)
enum { MOST_RATIO = 256, FREE_ROWS = 1 << 26, ROWS_PER_VALUE = 16 };

#define ADVICE "; MATSLICE_TRUST_FILES=1 lifts the limit"

static bool files_are_trusted(void) {
    const char *setting = getenv("MATSLICE_TRUST_FILES");
    return setting && strcmp(setting, "1") == 0;
}

ms_status ms_check_expansion(const char *what, int64_t stored_bytes, int64_t bytes,
                             ms_error *error) {
    if (bytes <= FREE_BYTES + ms_times(stored_bytes, MOST_RATIO) || files_are_trusted())
        return MS_OK;
    return ms_fail(
        error, MS_ERROR_FORMAT,
        "%s would expand from %s to %s, past the limit of %s plus %d times its size" ADVICE, what,
        ms_bytes(stored_bytes).text, ms_bytes(bytes).text, ms_bytes(FREE_BYTES).text, MOST_RATIO);
}

ms_status ms_check_rows(int64_t rows, int64_t stored, ms_error *error) {
    if (rows <= FREE_ROWS + ms_times(stored, ROWS_PER_VALUE) || files_are_trusted())
        return MS_OK;
    return ms_fail(error, MS_ERROR_SHAPE,
                   "it has %" PRId64 " rows for %" PRId64
                   " values, past the limit of %d rows plus %d for each value" ADVICE,
                   rows, stored, FREE_ROWS, ROWS_PER_VALUE);
}
