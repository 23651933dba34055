#include "matrix/access/query.h"

#include "base/arrays.h"

#include <math.h>

ms_query ms_query_all(ms_matrix *matrix, ms_dtype dtype) {
    return (ms_query){.matrix = matrix,
                      .rows = ms_selector_of_range(0, matrix->rows, matrix->rows),
                      .cols = ms_selector_of_range(0, matrix->cols, matrix->cols),
                      .transform = {.from = matrix->dtype, .to = dtype}};
}

ms_status ms_query_of(ms_call *call, ms_matrix *matrix, const ms_resolved_selector *rows,
                      const ms_resolved_selector *cols, ms_dtype dtype, ms_query *query) {
    MS_TRY(ms_shape_check(rows->count, cols->count, call->error));
    *query = (ms_query){.matrix = matrix,
                        .rows = *rows,
                        .cols = *cols,
                        .transform = {.from = matrix->dtype, .to = dtype}};
    return matrix->layout == MS_DENSE ? ms_selector_upload(call, &query->cols)
                                      : ms_selector_map_columns(call, &query->cols);
}

static ms_status acquire_reals(ms_call *call, const ms_vector *vector, const char *name,
                               int64_t count, ms_reals *reals) {
    if (!vector->data)
        return MS_OK;
    MS_TRY(ms_reals_check(vector, name, count, call->error));
    reals->wide = vector->dtype == MS_F64;
    return ms_call_acquire_vector(call, vector, &reals->data);
}

static ms_dtype result_type(ms_dtype from, const ms_slice_options *options) {
    if (options->dtype != MS_DTYPE_DEFAULT)
        return options->dtype;
    const bool computes = options->row_scale.data || options->normalize != 0 || options->log1p ||
                          options->column_shift.data || options->column_scale.data || options->clip;
    if (!computes || ms_is_floating(from))
        return from;
    return ms_fits_f32(from) ? MS_F32 : MS_F64;
}

ms_status ms_query_make(ms_call *call, ms_matrix *matrix, const ms_resolved_selector *rows,
                        const ms_resolved_selector *cols, const ms_slice_options *options,
                        ms_query *query) {
    const ms_dtype dtype = result_type(matrix->dtype, options);
    MS_TRY(ms_dtype_check(dtype, call->error));
    if (options->row_scale.data && options->normalize != 0)
        return ms_fail(call->error, MS_ERROR_ARGUMENT, "give row_scale or normalize, not both");
    if (!isfinite(options->normalize))
        return ms_fail(call->error, MS_ERROR_ARGUMENT, "normalize must be finite");
    if (options->clip && !(options->clip_low <= options->clip_high))
        return ms_fail(call->error, MS_ERROR_ARGUMENT,
                       "cannot clip to between %g and %g: give the lower bound first",
                       options->clip_low, options->clip_high);

    MS_TRY(ms_query_of(call, matrix, rows, cols, dtype, query));
    query->normalization = (ms_normalization){options->normalize, options->normalize_all_columns};
    query->drop_names = options->drop_names;
    ms_transform *transform = &query->transform;
    transform->log1p = options->log1p;
    transform->clip = options->clip;
    transform->clip_low = options->clip_low;
    transform->clip_high = options->clip_high;
    MS_TRY(
        acquire_reals(call, &options->row_scale, "row_scale", rows->count, &transform->row_scale));
    MS_TRY(acquire_reals(call, &options->column_shift, "column_shift", cols->count,
                         &transform->column_shift));
    return acquire_reals(call, &options->column_scale, "column_scale", cols->count,
                         &transform->column_scale);
}

ms_status ms_query_resolve(ms_call *call, ms_matrix *matrix, const ms_selection *selection,
                           const ms_slice_options *options, ms_query *query) {
    static const ms_selection everything;
    if (!selection)
        selection = &everything;
    ms_resolved_selector rows, cols;
    MS_TRY(ms_selector_resolve(call, &selection->rows, matrix->rows, "row", &rows));
    MS_TRY(ms_selector_resolve(call, &selection->cols, matrix->cols, "column", &cols));
    return ms_query_make(call, matrix, &rows, &cols, options, query);
}

ms_query ms_query_rows(const ms_query *query, int64_t first, int64_t count) {
    ms_query part = *query;
    part.rows = ms_selector_part(&query->rows, first, count);
    part.transform.row_scale = ms_reals_from(query->transform.row_scale, first);
    return part;
}

int64_t ms_region_bytes(const ms_region *region) {
    const ms_matrix_view *view = &region->matrix;
    const int column_width = view->dense ? 0 : view->cols <= UINT16_MAX + 1 ? 2 : 4;
    return (int64_t)((double)region->rows.count * view->mean_row_entries *
                     ((double)region->cols.count / (double)view->cols) *
                     (ms_width(view->dtype) + column_width));
}

void ms_query_region(const ms_query *query, const ms_part *part, ms_region *region,
                     ms_transform *transform) {
    region->rows = part->rows;
    region->cols = query->cols.device;
    region->map = query->cols.map;
    region->matrix = part->view;
    *transform = query->transform;
    transform->row_scale = ms_reals_from(transform->row_scale, part->first);
}

ms_status ms_query_part(ms_call *call, const ms_query *query, const ms_part *part,
                        ms_region *region, ms_transform *transform) {
    ms_query_region(query, part, region, transform);
    if (query->normalization.target == 0)
        return MS_OK;
    double *factors = NULL;
    MS_TRY(
        ms_scope_scratch(&call->scope, region->rows.count, sizeof *factors, &factors, call->error));
    transform->row_scale = (ms_reals){factors, true};
    ms_job job = {.kind = MS_JOB_REDUCE,
                  .reduce = ms_normalizing_job(region, transform, &query->normalization, factors)};
    return ms_call_run(call, &job, ms_region_bytes(&job.reduce.region));
}

ms_status ms_options_check_sparse(const ms_slice_options *options, const char *consequence,
                                  ms_error *error) {
    if (options->column_shift.data)
        return ms_fail(error, MS_ERROR_ARGUMENT, "a column shift fills every cell, so %s",
                       consequence);
    if (options->clip && options->clip_low <= options->clip_high &&
        (options->clip_low > 0 || options->clip_high < 0))
        return ms_fail(error, MS_ERROR_ARGUMENT,
                       "clipping to between %g and %g leaves no cell zero, so %s",
                       options->clip_low, options->clip_high, consequence);
    return MS_OK;
}
