#include "ops/block_update.h"

#include "matrix/access/host_rows.h"

static ms_status merge(ms_call *call, ms_write *write, ms_block_update *next) {
    ms_matrix *target = write->matrix;
    const ms_slot *slot = &target->slots[next->slot];
    ms_assign_job *job = &next->job.assign;
    ms_block *old = slot->block;
    MS_TRY(ms_slot_check_replaceable(call, target, next->slot));
    MS_TRY(ms_block_decode(call, ms_job_reads(MS_JOB_MERGE), &old));
    MS_TRY(ms_block_acquire_whole(call, &write->admission, old, &old));
    job->block = ms_view_at(old, slot->first_row);
    job->total = call->memory->device->scalar;
    MS_TRY(ms_scope_scratch(&call->scope, job->block_rows + 1, sizeof *job->offsets, &job->offsets,
                            call->error));
    int64_t nnz = 0;
    next->job.kind = MS_JOB_MERGE_COUNT;
    MS_TRY(ms_call_run_scalar(call, &next->job, old->shape.nnz * old->shape.column_width, &nnz));

    const ms_block_shape shape = ms_csr_shape(job->block_rows, target->cols, nnz, target->dtype);
    MS_TRY(ms_scope_block(&call->scope, &shape, &next->merged, call->error));
    next->job.kind = MS_JOB_MERGE;
    job->out = ms_block_device_view(next->merged);
    return ms_call_run(call, &next->job, ms_shape_bytes(&old->shape) + ms_shape_bytes(&shape));
}

ms_status ms_block_update_prepare(ms_call *call, ms_write *write, int64_t slot,
                                  const ms_assign_job *job, ms_block_update **updates) {
    const ms_block_shape shape = write->matrix->slots[slot].block->shape;
    ms_block_update *next = NULL;
    MS_TRY(ms_scope_host(&call->scope, 1, sizeof *next, &next, call->error));
    *next = (ms_block_update){
        .slot = slot, .job = {.kind = MS_JOB_ASSIGN, .assign = *job}, .next = *updates};
    next->job.assign.block_rows = shape.rows;
    next->job.assign.block_cols = shape.cols;
    *updates = next;
    if (shape.layout != MS_LAYOUT_DENSE)
        return merge(call, write, next);
    ms_block *block = NULL;
    MS_TRY(ms_write_open(call, write, slot, &block));
    next->job.assign.block = ms_view_at(block, write->matrix->slots[slot].first_row);
    return MS_OK;
}

ms_status ms_block_updates_apply(ms_call *call, ms_write *write, const ms_block_update *updates) {
    for (const ms_block_update *next = updates; next; next = next->next) {
        const ms_assign_job *job = &next->job.assign;
        const int64_t bytes = job->rows.count * job->cols.count * ms_width(write->matrix->dtype);
        if (next->merged)
            ms_matrix_replace(write->matrix, next->slot, next->merged);
        else
            MS_TRY(
                ms_call_enqueue(call, &next->job, job->source.block_count > 0 ? 2 * bytes : bytes));
    }
    return ms_write_finish(call, write);
}
