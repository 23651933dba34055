/* Sums, means and variances. Kernels sum entries in f64, and the host finishes the vector. */
#include "base/arrays.h"
#include "base/options.h"
#include "matrix/access/query.h"
#include "runtime/array_jobs.h"

#include <math.h>

typedef struct {
    const ms_query *query;
    ms_job_kind kind;
    double *sums, *counts;
    const double *centers;
} sum_state;

static ms_status sum_part(ms_call *call, const ms_part *part, void *state) {
    const sum_state *work = state;
    ms_job job = {.kind = work->kind,
                  .sum = {.sums = work->sums + (work->kind == MS_JOB_SUM_ROWS ? part->first : 0),
                          .counts = work->counts,
                          .centers = work->centers}};
    MS_TRY(ms_query_part(call, work->query, part, &job.sum.region, &job.sum.transform));
    return ms_call_run(call, &job, ms_region_bytes(&job.sum.region));
}

/* One pass over the selection. `totals` gets `count` sums; given centers, as many counts too. */
static ms_status sum(ms_call *call, sum_state work, int64_t count, double *totals) {
    const ms_query *query = work.query;
    const int64_t total_count = work.centers ? 2 * count : count;
    MS_TRY(ms_scope_scratch(&call->scope, total_count, sizeof(double), &work.sums, call->error));
    MS_TRY(ms_clear(call, work.sums, total_count, MS_F64));
    work.counts = work.centers ? work.sums + count : NULL;
    if (query->cols.count > 0)
        MS_TRY(ms_for_each_part(call, query->matrix, &query->rows, work.kind, sum_part, &work));
    return ms_memory_copy_bytes(call->memory, totals, work.sums,
                                total_count * (int64_t)sizeof(double), MS_COPY_FROM_DEVICE,
                                call->error);
}

/* Turns means into variances. A second pass over deviations keeps the precision that the difference
 * of squares would lose; each cell that is not stored deviates by the mean itself. */
static ms_status means_to_variances(ms_call *call, const ms_query *query, double *means) {
    const int64_t cols = query->cols.count;
    const double rows = (double)query->rows.count;
    sum_state work = {.query = query, .kind = MS_JOB_SUM_COLUMNS};
    double *totals = NULL;
    MS_TRY(ms_scope_host(&call->scope, 2 * cols, sizeof *totals, &totals, call->error));
    MS_TRY(ms_scope_upload(&call->scope, means, cols * (int64_t)sizeof *means, &work.centers,
                           call->error));
    MS_TRY(sum(call, work, cols, totals));
    for (int64_t j = 0; j < cols; j++)
        means[j] = (totals[j] + (rows - totals[cols + j]) * means[j] * means[j]) / rows;
    return MS_OK;
}

static ms_status hand_out(ms_call *call, double *values, const ms_vector *out) {
    const ms_vector from = {values, out->count, MS_F64, MS_HOST};
    if (out->location == MS_HOST)
        return ms_vector_cast(&from, out, call->error);
    ms_vector cast = {NULL, out->count, out->dtype, MS_HOST};
    MS_TRY(ms_scope_host(&call->scope, cast.count, ms_dtype_size(cast.dtype), &cast.data,
                         call->error));
    MS_TRY(ms_vector_cast(&from, &cast, call->error));
    return ms_memory_copy_bytes(call->memory, out->data, cast.data,
                                cast.count * ms_width(cast.dtype), MS_COPY_TO_DEVICE, call->error);
}

static ms_status reduce(ms_call *call, ms_matrix *matrix, const ms_selection *selection,
                        const ms_slice_options *options, ms_reduction reduction,
                        const ms_vector *out) {
    ms_query query;
    MS_TRY(ms_query_resolve(call, matrix, selection, options, &query));
    const bool by_row = reduction == MS_ROW_SUM;
    const int64_t count = by_row ? query.rows.count : query.cols.count;
    MS_TRY(ms_reals_check(out, "out", count, call->error));
    double *values = NULL;
    MS_TRY(ms_scope_host(&call->scope, count, sizeof *values, &values, call->error));
    const sum_state work = {.query = &query, .kind = by_row ? MS_JOB_SUM_ROWS : MS_JOB_SUM_COLUMNS};
    MS_TRY(sum(call, work, count, values));
    if (reduction == MS_COLUMN_MEAN || reduction == MS_COLUMN_VARIANCE)
        for (int64_t j = 0; j < count; j++)
            values[j] = query.rows.count > 0 ? values[j] / (double)query.rows.count : NAN;
    if (reduction == MS_COLUMN_VARIANCE && query.rows.count > 0)
        MS_TRY(means_to_variances(call, &query, values));
    MS_TRY(hand_out(call, values, out));
    return ms_call_wait(call);
}

ms_status ms_matrix_reduce(ms_matrix *matrix, const ms_selection *selection,
                           const ms_slice_options *options, ms_reduction reduction,
                           const ms_vector *out, ms_error *error) {
    MS_REQUIRE(matrix, error);
    MS_REQUIRE(out, error);
    ms_slice_options ours;
    MS_TRY(ms_options_read(&ours, sizeof ours, options, error));
    MS_TRY(ms_reals_check(out, "out", out->count, error));
    if ((unsigned)reduction > MS_COLUMN_VARIANCE)
        return ms_fail(error, MS_ERROR_ARGUMENT, "%d is not a reduction", (int)reduction);
    if (ours.column_shift.data || ours.column_scale.data)
        return ms_fail(error, MS_ERROR_ARGUMENT, "a reduction takes no column shift or scale");
    ours.dtype = out->dtype;
    ms_call call;
    MS_TRY(ms_call_begin(&call, matrix->context, "reduce", error));
    return ms_call_end(&call, reduce(&call, matrix, selection, &ours, reduction, out));
}
