/* Value types: their sizes, and single values on the host. */
#ifndef MS_BASE_DTYPE_H
#define MS_BASE_DTYPE_H

#include "base/sizes.h"

#include <matslice/arrays.h>

#include <string.h>

/* ms_dtype_size, inline and signed. */
MS_INLINE int ms_width(ms_dtype dtype) {
    switch (dtype) {
    case MS_F64:
    case MS_I64: return 8;
    case MS_F32:
    case MS_I32: return 4;
    case MS_F16:
    case MS_BF16:
    case MS_U16: return 2;
    case MS_U8: return 1;
    default: return 0;
    }
}

MS_INLINE bool ms_is_floating(ms_dtype dtype) {
    return dtype == MS_F64 || dtype == MS_F32 || dtype == MS_F16 || dtype == MS_BF16;
}

/* Whether f32 holds every value of the type exactly. */
MS_INLINE bool ms_fits_f32(ms_dtype dtype) {
    return dtype == MS_F32 || ms_width(dtype) <= 2;
}

/* Element k of an array of u16, i32 or i64 indices, told apart by their `width` in bytes. */
MS_INLINE int64_t ms_index_load(const void *indices, int width, int64_t k) {
    if (width == 2)
        return ((const uint16_t *)indices)[k];
    return width == 4 ? ((const int32_t *)indices)[k] : ((const int64_t *)indices)[k];
}

MS_INLINE void ms_index_store(void *indices, int width, int64_t k, int64_t index) {
    if (width == 2)
        ((uint16_t *)indices)[k] = (uint16_t)index;
    else if (width == 4)
        ((int32_t *)indices)[k] = (int32_t)index;
    else
        ((int64_t *)indices)[k] = index;
}

/* to[to_k] = from[from_k], bit for bit. Each branch compiles to one move. */
static inline void ms_value_move(void *to, int64_t to_k, const void *from, int64_t from_k,
                                 int width) {
    if (width == 4)
        memcpy((char *)to + to_k * 4, (const char *)from + from_k * 4, 4);
    else if (width == 8)
        memcpy((char *)to + to_k * 8, (const char *)from + from_k * 8, 8);
    else if (width == 2)
        memcpy((char *)to + to_k * 2, (const char *)from + from_k * 2, 2);
    else
        ((char *)to)[to_k] = ((const char *)from)[from_k];
}

/* values[k]; exact for all but i64 beyond 2^53. */
double ms_value_load(const void *values, ms_dtype dtype, int64_t k);

/* values[k] = value, cast as ms_vector_cast describes. */
void ms_value_store(void *values, ms_dtype dtype, int64_t k, double value);

/* sums[k] += addends[addend_k] in the type itself. Integers saturate. */
void ms_value_add(void *sums, int64_t k, const void *addends, int64_t addend_k, ms_dtype dtype);

ms_status ms_dtype_check(ms_dtype dtype, ms_error *error);

#endif
