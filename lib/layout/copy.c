#include "layout/copy.h"

#include "base/sizes.h"

#include <string.h>

/* Long rows are cut into pieces of this size, so that one row can occupy every thread. */
#define PIECE_BYTES MS_MIB

void ms_copy_on_host(const ms_copy *copy) {
    const bool packed = copy->to_pitch == copy->row_bytes && copy->from_pitch == copy->row_bytes;
    const int64_t rows = packed ? 1 : copy->rows;
    const int64_t row_bytes = packed ? copy->rows * copy->row_bytes : copy->row_bytes;
    const int64_t pieces = ms_divide_up(row_bytes, PIECE_BYTES);
#pragma omp parallel for collapse(2) if (rows * row_bytes > PIECE_BYTES)
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t piece = 0; piece < pieces; piece++) {
            const int64_t first = piece * PIECE_BYTES;
            memcpy((char *)copy->to + row * copy->to_pitch + first,
                   (const char *)copy->from + row * copy->from_pitch + first,
                   (size_t)ms_min(PIECE_BYTES, row_bytes - first));
        }
    }
}
