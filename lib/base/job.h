/* Jobs: everything that a backend can be asked to compute.
 *
 * A job is a plain value. It is validated, all of its addresses are usable on the device, and it
 * has at least one row. It may be copied, run later, and run again. */
#ifndef MS_BASE_JOB_H
#define MS_BASE_JOB_H

#include "base/axis.h"
#include "base/view.h"

#include <matslice/update.h>

/* Selected cells: cell (i, j) is matrix[rows[i], cols[j]]. */
typedef struct {
    ms_axis rows, cols;
    ms_column_map map; /* if `cols` is a list and the job walks entries */
    ms_matrix_view matrix;
} ms_region;

/* The columns from `lowest` to `highest` hold all that the region selects. */
typedef struct {
    int32_t lowest, highest;
} ms_column_span;

MS_INLINE ms_column_span ms_region_span(const ms_region *region) {
    const int64_t first = region->cols.start;
    const int64_t last = first + (region->cols.count - 1) * region->cols.step;
    ms_column_span span = {region->map.lowest, region->map.highest};
    if (!region->cols.list) {
        span.lowest = (int32_t)ms_min(first, last);
        span.highest = (int32_t)ms_max(first, last);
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

/* to((log1p(x * row_scale[i]) + column_shift[j]) * column_scale[j]), each step optional. */
typedef struct {
    ms_dtype from, to;
    bool log1p;
    ms_reals row_scale, column_shift, column_scale;
} ms_transform;

MS_INLINE bool ms_transform_computes(const ms_transform *transform) {
    return transform->log1p || transform->row_scale.data || transform->column_shift.data ||
           transform->column_scale.data;
}

/* Whether values are moved bit for bit. */
MS_INLINE bool ms_transform_moves(const ms_transform *transform) {
    return transform->from == transform->to && !ms_transform_computes(transform);
}

/* Whether arithmetic is in f64 rather than f32. */
MS_INLINE bool ms_transform_wide(const ms_transform *transform) {
    return !ms_fits_f32(transform->from) || !ms_fits_f32(transform->to);
}

/* SLICE: out[i, j] = transform(cell (i, j)).
 * TRANSPOSE: out[j, i] = cell (i, j), of dense blocks and a run of columns.
 * LOOKUP: out[k] = cell (k, k). */
typedef struct {
    void *out;
    int64_t out_stride;
    ms_transform transform;
    ms_region region;
} ms_slice_job;

/* COUNT: offsets[i] = the entries kept in the rows before i, for i from 0 to the row count.
 * PACK: writes those entries, in canonical order. It takes the workspace as COUNT left it. */
typedef struct {
    ms_region region;
    ms_transform transform;
    bool drop_zeros; /* stored ones too; those of dense rows are always dropped */
    int64_t *offsets;
    /* Only for PACK: */
    int64_t nnz;
    ms_block_view out;
    void *count_workspace;
} ms_pack_job;

/* Whether a row's entries arrive out of order, so that PACK has to sort them. */
MS_INLINE bool ms_pack_sorts(const ms_pack_job *job) {
    return job->region.cols.list && !job->region.map.rising;
}

/* Over the transformed entries of a region, in f64. The transform has no column vectors.
 * SUM_ROWS: sums[i] = the sum of row i; or, given a `target`, the factor that scales it to that.
 * SUM_COLUMNS: sums[j] += x, or (x - centers[j])^2; and counts[j] += 1, if there are counts. */
typedef struct {
    ms_region region;
    ms_transform transform;
    double target;
    double *sums, *counts;
    const double *centers;
} ms_sum_job;

/* Fills in the map's heads and links. */
typedef struct {
    ms_axis cols;
    ms_column_map map;
} ms_map_job;

/* to[k] = from[k] - base, between index widths. */
typedef struct {
    const void *from;
    void *to;
    int from_width, to_width;
    int64_t count, base;
} ms_reindex_job;

/* *flawed = whether the arrays are anything but valid, canonical CSR. They may hold anything. */
typedef struct {
    ms_block_view block;
    int64_t rows, cols, nnz;
    int64_t *flawed;
} ms_check_job;

/* block[rows[i], cols[j]] = source[first_source_row + i, j]. Both axes rise, and `rows` counts as
 * the matrix does. If `repeat` is set every row takes source row 0.
 * ASSIGN: writes into a dense block; with no source blocks, `constant` goes everywhere.
 * MERGE_COUNT, MERGE: as COUNT and PACK, for the CSR block that results. The source is CSR. */
typedef struct {
    ms_block_view block;
    int64_t block_rows, block_cols;
    ms_axis rows, cols;
    ms_matrix_view source;
    int64_t first_source_row;
    bool repeat;
    uint64_t constant;
    int64_t *offsets;
    ms_block_view out;
} ms_assign_job;

/* `out` = the transpose of a CSR block. Rows and entries number below 2^31. */
typedef struct {
    ms_block_view block, out;
    int64_t rows, cols, nnz;
    ms_dtype dtype;
} ms_flip_job;

/* out (+)= op(left) x op(right). `left` is rows x cols and `out` has `width` columns. A CSR `left`
 * has fewer than 2^31 entries. */
typedef struct {
    ms_block_view left;
    int64_t rows, cols, nnz;
    const void *right;
    int64_t right_stride;
    void *out;
    int64_t width;
    ms_dtype dtype, out_dtype; /* the same, or a 16-bit type and f32 */
    bool transpose_left, transpose_right, accumulate;
} ms_product_job;

/* table[indices[k], :] op= factor * updates[k, :]. Indices and rows number below 2^31. */
typedef struct {
    ms_axis indices;
    const void *updates;
    int64_t update_stride;
    ms_scatter_op op;
    double factor;
    bool scaled, repeatable;
    ms_matrix_view table;
} ms_scatter_job;

typedef enum {
    MS_JOB_SLICE,
    MS_JOB_TRANSPOSE,
    MS_JOB_LOOKUP,
    MS_JOB_COUNT,
    MS_JOB_PACK,
    MS_JOB_SUM_ROWS,
    MS_JOB_SUM_COLUMNS,
    MS_JOB_MAP_COLUMNS,
    MS_JOB_REINDEX,
    MS_JOB_CHECK,
    MS_JOB_ASSIGN,
    MS_JOB_MERGE_COUNT,
    MS_JOB_MERGE,
    MS_JOB_FLIP,
    MS_JOB_PRODUCT,
    MS_JOB_SCATTER,
} ms_job_kind;

typedef struct {
    ms_job_kind kind;
    void *workspace; /* as much device memory as the backend asked for, holding anything */
    int64_t workspace_bytes;
    union {
        ms_slice_job slice; /* SLICE, TRANSPOSE, LOOKUP */
        ms_pack_job pack;   /* COUNT, PACK */
        ms_sum_job sum;     /* SUM_ROWS, SUM_COLUMNS */
        ms_map_job map;
        ms_reindex_job reindex;
        ms_check_job check;
        ms_assign_job assign; /* ASSIGN, MERGE_COUNT, MERGE */
        ms_flip_job flip;
        ms_product_job product;
        ms_scatter_job scatter;
    };
} ms_job;

#endif
