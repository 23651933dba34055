/* Assignment to points. The host sorts them, and each block that they touch gets its own share. */
#include "base/arrays.h"
#include "base/sort.h"
#include "matrix/create.h"
#include "matrix/selector.h"
#include "ops/block_update.h"

typedef struct {
    ms_write write;
    ms_resolved_selector cols;
    const void *values; /* of the target's type, in the caller's order */
    ms_key_value
        *points; /* (row, place in the caller's lists), by row and column, with no repeats */
    int64_t count;
} point_assignment;

static int64_t column_of(const point_assignment *work, const ms_key_value *point) {
    return ms_axis_given(&work->cols.host, (int64_t)point->item);
}

static uint64_t bits_of(const point_assignment *work, const ms_key_value *point) {
    return ms_bits_load(work->values, ms_width(work->write.matrix->dtype), (int64_t)point->item);
}

/* Both sorts are stable, so the last of a run of equal points is the caller's last. */
static ms_status sort_points(ms_call *call, point_assignment *work,
                             const ms_resolved_selector *rows) {
    const int64_t count = rows->count;
    MS_TRY(
        ms_scope_host(&call->scope, 2 * count, sizeof *work->points, &work->points, call->error));
    ms_key_value *points = work->points;
    for (int64_t k = 0; k < count; k++)
        points[k] = (ms_key_value){ms_axis_given(&work->cols.host, k), (uint64_t)k};
    ms_sort(points, points + count, count);
    for (int64_t k = 0; k < count; k++)
        points[k].key = ms_axis_given(&rows->host, (int64_t)points[k].item);
    ms_sort(points, points + count, count);
    for (const ms_key_value *point = points; point < points + count; point++)
        if (point + 1 == points + count || point[1].key != point->key ||
            column_of(work, point + 1) != column_of(work, point))
            points[work->count++] = *point;
    return MS_OK;
}

static ms_status upload_list(ms_call *call, const int64_t *list, int64_t count, int64_t length,
                             ms_axis *axis) {
    ms_resolved_selector resolved = ms_selector_of_list(list, sizeof *list, count, length);
    MS_TRY(ms_selector_upload(call, &resolved));
    *axis = resolved.device;
    return MS_OK;
}

/* The block is taken for one long column, of which the points are some rows. */
static ms_status prepare_dense(ms_call *call, point_assignment *work, int64_t slot,
                               const ms_key_value *points, int64_t count,
                               ms_block_update **updates) {
    const ms_dtype dtype = work->write.matrix->dtype;
    MS_TRY(ms_block_update_prepare(call, &work->write, slot,
                                   &(ms_assign_job){.cols = ms_axis_range(0, 1, 1)}, updates));
    ms_assign_job *job = &(*updates)->job.assign;
    int64_t *cells = NULL;
    void *values = NULL;
    MS_TRY(ms_scope_host(&call->scope, count, sizeof *cells, &cells, call->error));
    MS_TRY(ms_scope_host(&call->scope, count, ms_dtype_size(dtype), &values, call->error));
    for (int64_t k = 0; k < count; k++) {
        cells[k] = (points[k].key - job->block.first_row) * job->block.row_stride +
                   column_of(work, &points[k]);
        ms_bits_store(values, ms_width(dtype), k, bits_of(work, &points[k]));
    }
    ms_block_view source = {.row_stride = 1};
    MS_TRY(ms_scope_upload(&call->scope, values, count * ms_width(dtype), &source.values,
                           call->error));
    job->source = ms_view_of_block(&source, 1, dtype);
    job->block = (ms_block_view){.values = job->block.values, .row_stride = 1};
    return upload_list(call, cells, count, MS_TOO_LARGE, &job->rows);
}

/* The source has a row for each row with points, and an entry for each point that is not zero. */
static ms_status prepare_sparse(ms_call *call, point_assignment *work, int64_t slot,
                                const ms_key_value *points, int64_t count,
                                ms_block_update **updates) {
    const ms_matrix *target = work->write.matrix;
    ms_csr csr = {0, target->cols, 0, target->dtype, MS_HOST, MS_I64, MS_I64, NULL, NULL, NULL};
    int64_t *rows = NULL;
    MS_TRY(ms_scope_host(&call->scope, 4 * count + 1, sizeof *rows, &rows, call->error));
    MS_TRY(ms_scope_host(&call->scope, count, ms_dtype_size(csr.dtype), &csr.values, call->error));
    int64_t *cells = rows + count, *columns = cells + count, *offsets = columns + count;
    offsets[0] = 0;
    for (int64_t k = 0; k < count; k++) {
        if (k == 0 || points[k].key != points[k - 1].key)
            rows[csr.rows++] = points[k].key;
        const uint64_t bits = bits_of(work, &points[k]);
        columns[csr.nnz] = column_of(work, &points[k]);
        cells[k] = (csr.rows - 1) * csr.cols + columns[csr.nnz];
        if (bits & ms_magnitude_mask(csr.dtype))
            ms_bits_store(csr.values, ms_width(csr.dtype), csr.nnz++, bits);
        offsets[csr.rows] = csr.nnz;
    }
    csr.offsets = offsets;
    csr.columns = columns;
    ms_assign_job job = {.cols = ms_axis_range(0, csr.cols, csr.cols)};
    ms_matrix *source = NULL;
    MS_TRY(ms_copy_csr(call, &csr, &source));
    MS_TRY(ms_matrix_acquire(call, source, &job.source));
    MS_TRY(upload_list(call, rows, csr.rows, target->rows, &job.rows));
    MS_TRY(upload_list(call, cells, count, INT64_MAX, &job.points));
    return ms_block_update_prepare(call, &work->write, slot, &job, updates);
}

static ms_status convert_values(ms_call *call, ms_vector given, ms_dtype dtype,
                                const void **values) {
    ms_vector converted = {NULL, given.count, dtype, MS_HOST};
    if (given.location == MS_DEVICE)
        MS_TRY(ms_scope_download(&call->scope, given.data, given.count, ms_width(given.dtype),
                                 &given.data, call->error));
    given.location = MS_HOST;
    MS_TRY(ms_vector_check_fit(&given, dtype, call->error));
    MS_TRY(ms_scope_host(&call->scope, given.count, ms_dtype_size(dtype), &converted.data,
                         call->error));
    *values = converted.data;
    return ms_vector_cast(&given, &converted, call->error);
}

static ms_status assign_points(ms_call *call, ms_matrix *target, ms_selector row_list,
                               ms_selector column_list, const ms_vector *values) {
    point_assignment work = {.write = ms_write_begin(call, target)};
    ms_resolved_selector rows;
    MS_TRY(ms_selector_resolve_on_host(call, &row_list, target->rows, "row", &rows));
    MS_TRY(ms_selector_resolve_on_host(call, &column_list, target->cols, "column", &work.cols));
    MS_TRY(convert_values(call, *values, target->dtype, &work.values));
    MS_TRY(sort_points(call, &work, &rows));
    ms_block_update *updates = NULL;
    for (int64_t first = 0, end = 0; first < work.count; first = end) {
        const int64_t slot = ms_matrix_slot(target, work.points[first].key);
        const ms_block_shape shape = target->slots[slot].block->shape;
        while (end < work.count &&
               work.points[end].key < target->slots[slot].first_row + shape.rows)
            end++;
        MS_TRY((shape.layout == MS_LAYOUT_DENSE ? prepare_dense : prepare_sparse)(
            call, &work, slot, work.points + first, end - first, &updates));
    }
    return ms_block_updates_apply(call, &work.write, updates);
}

ms_status ms_matrix_assign_points(ms_matrix *target, const ms_vector *rows, const ms_vector *cols,
                                  const ms_vector *values, ms_error *error) {
    MS_REQUIRE(target, error);
    MS_TRY(ms_points_check(rows, cols, values, error));
    if (values->count > INT32_MAX)
        return ms_fail(error, MS_ERROR_SHAPE, "an assignment takes at most 2^31 - 1 points");
    ms_call call;
    MS_TRY(ms_call_begin(&call, target->context, "assign", error));
    return ms_call_end(
        &call, assign_points(&call, target, ms_select_list(*rows), ms_select_list(*cols), values));
}
