/* What most jobs read: some cells of a matrix, and a transform of their values. */
#pragma once

#include "axis/axis.h"
#include "axis/column_map.h"
#include "layout/view.h"

/* Selected cells: cell (i, j) is matrix[rows[i], cols[j]]. */
typedef struct {
    ms_axis rows, cols;
    ms_column_map map; /* if `cols` is a list and some block is CSR */
    ms_matrix_view matrix;
} ms_region;

typedef struct {
    int32_t lowest, highest;
} ms_column_span;

/* Bounds on the columns at the positions from `first` to `end` - 1, of which there are some. */
MS_INLINE ms_column_span ms_region_span(const ms_region *region, int64_t first, int64_t end) {
    ms_column_span span = {region->map.lowest, region->map.highest};
    if (!region->cols.list || (region->map.rising && end - first < region->cols.count)) {
        const int64_t a = ms_axis_given(&region->cols, first);
        const int64_t b = ms_axis_given(&region->cols, end - 1);
        span.lowest = (int32_t)ms_min(a, b);
        span.highest = (int32_t)ms_max(a, b);
    }
    return span;
}

/* One f32 or f64 per row or column of a region. */
typedef struct {
    const void *data; /* NULL if left out */
    bool wide;        /* f64 */
} ms_reals;

MS_INLINE double ms_reals_at(const ms_reals *reals, int64_t k) {
    return reals->wide ? ((const double *)reals->data)[k] : ((const float *)reals->data)[k];
}

MS_INLINE ms_reals ms_reals_from(ms_reals reals, int64_t first) {
    if (reals.data)
        reals.data = (const char *)reals.data + first * (reals.wide ? 8 : 4);
    return reals;
}

/* to(clip((log1p(x * row_scale[i]) + column_shift[j]) * column_scale[j])), each step optional. */
typedef struct {
    ms_dtype from, to;
    bool log1p, clip;
    ms_reals row_scale, column_shift, column_scale;
    double clip_low, clip_high; /* in order; NaN passes between them */
} ms_transform;

/* Scaling each row to the sum of its values as they are stored. */
typedef struct {
    double target;    /* 0 for none */
    bool all_columns; /* the sum is not just over the selected ones */
} ms_normalization;

MS_INLINE double ms_factor_to_sum(double target, double sum) {
    return sum == 0 ? 1 : target / sum;
}

MS_INLINE bool ms_transform_computes(const ms_transform *transform) {
    return transform->log1p || transform->row_scale.data || transform->column_shift.data ||
           transform->column_scale.data || transform->clip;
}

/* Whether a cell that is not stored can become anything but 0. Such a cell skips every step up to
 * the column shift, and the column scale too if there is no shift. */
MS_INLINE bool ms_transform_fills(const ms_transform *transform) {
    return transform->column_shift.data ||
           (transform->clip && (transform->clip_low > 0 || transform->clip_high < 0));
}

/* Whether values are moved bit for bit. */
MS_INLINE bool ms_transform_moves(const ms_transform *transform) {
    return transform->from == transform->to && !ms_transform_computes(transform);
}

/* Whether arithmetic is in f64 rather than f32. */
MS_INLINE bool ms_transform_wide(const ms_transform *transform) {
    return !ms_fits_f32(transform->from) || !ms_fits_f32(transform->to);
}

/* What an index outside its axis reads. With every bit set, each floating type is NaN. */
MS_INLINE uint64_t ms_bad_index_bits(ms_dtype dtype) {
    return ms_is_floating(dtype) ? ~(uint64_t)0 : 0;
}
