/* Packed blocks on the host: offsets that count words, and the rows of packed_row.h. */
#pragma once

#include "base/error.h"
#include "layout/layout.h"

static inline ms_block_shape ms_packed_shape(int64_t rows, int64_t cols, int64_t nnz, int64_t words,
                                             ms_dtype dtype) {
    return (ms_block_shape){MS_LAYOUT_PACKED, dtype, rows, cols, nnz, words, 8, 0};
}

/* Whether its rows take less than they would as CSR. */
static inline bool ms_packing_pays(const ms_block_shape *packed) {
    const ms_block_shape csr = ms_csr_shape(packed->rows, packed->cols, packed->nnz, packed->dtype);
    return packed->capacity * 4 < packed->nnz * (csr.column_width + ms_width(packed->dtype));
}

/* By a whole packed block, against one of CSR. */
static inline int64_t ms_bytes_saved(const ms_block_shape *packed) {
    const ms_block_shape csr = ms_csr_shape(packed->rows, packed->cols, packed->nnz, packed->dtype);
    return ms_max(ms_shape_bytes(&csr) - ms_shape_bytes(packed), 0);
}

/* Packs a CSR row into `out`, or if that is NULL only counts. Returns the number of words. */
int64_t ms_pack_row(const ms_row *row, ms_dtype dtype, uint32_t *out);

/* Whether the words, which may hold anything, are a row of `length` entries that is safe to decode.
 * This looks at sizes and counts bits, and so takes far less time than decoding. */
bool ms_packed_row_is_sound(ms_row_words words, int64_t length, int64_t cols, ms_dtype dtype);

/* Writes the entries of the segments from `first` to `end` - 1 to the places from `at` on of a CSR
 * block's arrays, and returns the place after them. Their columns rise, even in a forged row. */
int64_t ms_unpack_segments(const ms_packed_row *row, int32_t first, int32_t end,
                           const ms_block_shape *to_shape, const ms_block_view *to, int64_t at);
