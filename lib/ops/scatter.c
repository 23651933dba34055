/* Scattering updates into the rows of a dense table. */
#include "base/arrays.h"
#include "base/options.h"
#include "matrix/access/rows_per_block.h"
#include "matrix/access/write.h"
#include "ops/transpose/by_column.h"
#include "runtime/array_jobs.h"
#include "runtime/plan.h"

static ms_status check(const ms_matrix *table, int64_t count, const ms_dense *updates,
                       const ms_scatter_options *options, ms_error *error) {
    if ((unsigned)options->op > MS_SCATTER_SET)
        return ms_fail(error, MS_ERROR_ARGUMENT, "%d is not a scatter operation", (int)options->op);
    if (table->layout != MS_DENSE)
        return ms_fail(error, MS_ERROR_TYPE, "scatter needs a dense table: make it dense first");
    if (updates->dtype != table->dtype)
        return ms_fail(error, MS_ERROR_TYPE, "the table is %s, but the updates are %s",
                       ms_dtype_name(table->dtype), ms_dtype_name(updates->dtype));
    if (!ms_is_floating(table->dtype) && (options->scaled || options->op == MS_SCATTER_DIVIDE))
        return ms_fail(error, MS_ERROR_TYPE, "%s needs a floating type, but the table is %s",
                       options->scaled ? "a factor" : "division", ms_dtype_name(table->dtype));
    if (updates->rows != count || updates->cols != table->cols)
        return ms_fail(error, MS_ERROR_SHAPE,
                       "the updates are %" PRId64 " x %" PRId64 ", but the indices and the table "
                       "call for %" PRId64 " x %" PRId64,
                       updates->rows, updates->cols, count, table->cols);
    if (count > INT32_MAX || table->rows > INT32_MAX)
        return ms_fail(error, MS_ERROR_SHAPE,
                       "scatter takes at most 2^31 - 1 indices, and as many rows in the table");
    return MS_OK;
}

static ms_status open_table(ms_call *call, ms_write *write, ms_resolved_selector *rows,
                            ms_matrix_view *view) {
    const ms_matrix *table = write->matrix;
    ms_rows_per_block per_block;
    ms_block_view *blocks = NULL;
    MS_TRY(ms_count_rows_per_block(call, table, rows, &per_block));
    MS_TRY(ms_scope_host(&call->scope, per_block.slot_count, sizeof *blocks, &blocks, call->error));
    int64_t count = 0, remote_rows = 0;
    for (int64_t k = 0; k < per_block.slot_count; k++) {
        const int64_t slot = per_block.first_slot + k;
        ms_block *block = NULL;
        if (per_block.rows[k] == 0)
            continue;
        MS_TRY(ms_write_open(call, write, slot, &block));
        blocks[count++] = ms_view_at(block, table->slots[slot].first_row);
        remote_rows += ms_block_is_remote(block) ? ms_min(per_block.rows[k], block->shape.rows) : 0;
    }
    MS_TRY(ms_view_assemble(call, table, blocks, count, view));
    view->over_bus = remote_rows > 0;
    if (view->over_bus && !call->next_step)
        ms_recorder_event(call->memory->recorder, ms_span_on_host(), MS_EVENT_STREAMED,
                          remote_rows * table->cols * ms_width(table->dtype));
    return MS_OK;
}

/* Gives the job updates that kernels can read, and that do not change as the table does. */
static ms_status acquire_updates(ms_call *call, const ms_matrix *table, const ms_dense *updates,
                                 ms_scatter_job *job) {
    const bool uploaded =
        updates->location == MS_HOST && (!ms_memory_is_shared(call->memory) || call->next_step);
    if (!uploaded && !ms_matrix_overlaps(table, updates))
        return MS_OK;
    job->update_stride = updates->cols;
    if (uploaded)
        return ms_scope_upload_dense(&call->scope, updates, &job->updates, call->error);
    const ms_block_view from = {.values = updates->values, .row_stride = updates->row_stride};
    ms_dense packed = {updates->rows, updates->cols, updates->dtype,
                       MS_DEVICE,     NULL,          updates->cols};
    const int64_t bytes = updates->rows * updates->cols * ms_width(updates->dtype);
    MS_TRY(ms_scope_scratch(&call->scope, bytes, 1, &packed.values, call->error));
    job->updates = packed.values;
    ms_job copy = ms_copy_job(&from, updates->dtype, &packed);
    return ms_call_run(call, &copy, 2 * bytes);
}

static ms_status scatter(ms_call *call, ms_matrix *table, const ms_vector *indices,
                         const ms_dense *updates, const ms_scatter_options *options) {
    ms_scatter_options ours;
    ms_dense checked;
    ms_resolved_selector rows;
    const ms_selector list = ms_select_list(*indices);
    MS_TRY(ms_options_read(&ours, sizeof ours, options, call->error));
    MS_TRY(ms_dense_check(updates, &checked, call->error));
    MS_TRY(check(table, indices->count, updates, &ours, call->error));
    MS_TRY(ms_selector_resolve(call, &list, table->rows, "row", &rows));
    if (rows.count == 0 || table->cols == 0)
        return MS_OK;
    MS_TRY(ms_matrix_turn(call, table));

    ms_job job = {.kind = MS_JOB_SCATTER,
                  .scatter = {.updates = checked.values,
                              .update_stride = checked.row_stride,
                              .op = ours.op,
                              .factor = ours.factor,
                              .scaled = ours.scaled,
                              .repeatable = ours.repeatable}};
    ms_write write = ms_write_begin(call, table);
    MS_TRY(open_table(call, &write, &rows, &job.scatter.table));
    MS_TRY(ms_selector_upload(call, &rows));
    job.scatter.indices = rows.device;
    MS_TRY(acquire_updates(call, table, &checked, &job.scatter));
    const int64_t row_bytes = table->cols * ms_width(table->dtype);
    MS_TRY(ms_call_give_workspace(call, &job));
    ms_write_commit(call, &write);
    MS_TRY(ms_call_enqueue(call, &job,
                           (rows.count + 2 * ms_min(rows.count, table->rows)) * row_bytes));
    return ms_write_finish(call, &write);
}

ms_status ms_matrix_scatter(ms_matrix *table, const ms_vector *indices, const ms_dense *updates,
                            const ms_scatter_options *options, ms_error *error) {
    MS_REQUIRE(table, error);
    MS_REQUIRE(indices, error);
    MS_REQUIRE(updates, error);
    ms_call call;
    MS_TRY(ms_call_begin_changing(&call, table, "scatter", error));
    return ms_call_end(&call, scatter(&call, table, indices, updates, options));
}

ms_status ms_plan_scatter(ms_matrix *table, const ms_vector *indices, const ms_dense *updates,
                          const ms_scatter_options *options, ms_plan **plan, ms_error *error) {
    MS_REQUIRE(table, error);
    MS_REQUIRE(indices, error);
    MS_REQUIRE(updates, error);
    MS_REQUIRE(plan, error);
    ms_call call;
    MS_TRY(ms_plan_begin(&call, table->context, (ms_operands){.changed = table}, error));
    ms_status status = scatter(&call, table, indices, updates, options);
    if (status == MS_OK)
        status = ms_matrix_hold_for_plan(&call, table);
    return ms_call_end(&call, status == MS_OK ? ms_plan_finish(&call, "scatter", plan) : status);
}
