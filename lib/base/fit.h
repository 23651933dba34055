/* Whether values fit another type, as ms_vector_check_fit defines that. */
#pragma once

#include "base/dtype.h"

#include <math.h>

/* What a type holds lies strictly between the bounds. */
typedef struct {
    double below, above;
    bool whole; /* if not, it also holds the infinities and NaN */
} ms_value_range;

MS_INLINE bool ms_range_holds(const ms_value_range *range, double value) {
    const bool inside = value > range->below && value < range->above;
    return range->whole ? inside && value == trunc(value) : inside || !(fabs(value) < INFINITY);
}

static inline bool ms_is_exact_as_f64(int64_t integer) {
    const double real = (double)integer;
    return real < 0x1p63 && (int64_t)real == integer;
}

ms_value_range ms_range_of(ms_dtype dtype);

/* Whether values of `from` need no check. bf16 counts as having the range of f32. */
bool ms_always_fits(ms_dtype from, ms_dtype to);

/* The place of the first of `count` values that the range does not hold, or -1. */
int64_t ms_first_out_of_range(const void *values, int64_t count, ms_dtype dtype,
                              const ms_value_range *range);

/* The error for a cell's value. */
ms_status ms_fail_out_of_range(ms_error *error, double value, int64_t row, int64_t column,
                               ms_dtype dtype);
