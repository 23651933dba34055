#include "ops/block_update.h"

#include "matrix/access/host_rows.h"
#include "ops/slice/slice.h"

/* One or two assignments leave a block whole. Each split cuts the cost of a rebuild by at most
 * MOST_PIECES, so that only the rows near those being written end up in small blocks. */
enum { REBUILDS_BEFORE_SPLIT = 2, MOST_PIECES = 8 };

/* Rebuilding a block of this size takes about as long as the rest of a call. */
static int64_t smallest_piece_bytes(const ms_call *call) {
    return ms_memory_is_shared(call->memory) ? 128 * MS_KIB : 8 * MS_MIB;
}

static ms_status split_slot(ms_call *call, ms_matrix *matrix, int64_t slot, int64_t count) {
    const int64_t mark = ms_call_mark(call), top = matrix->slots[slot].first_row;
    const int64_t rows = matrix->slots[slot].block->shape.rows;
    ms_query query = ms_query_all(matrix, matrix->dtype);
    ms_matrix *pieces = NULL;
    MS_TRY(ms_matrix_begin(call, matrix->cols, matrix->dtype, MS_CSR, &pieces));
    for (int64_t k = 1; k <= count; k++) {
        ms_matrix *piece = NULL;
        query.rows =
            ms_selector_of_range(top + pieces->rows, rows * k / count - pieces->rows, matrix->rows);
        MS_TRY(ms_slice_csr(call, &query, false, &piece));
        for (int64_t s = 0; s < piece->slot_count; s++) {
            ms_block *made = piece->slots[s].block;
            made->rebuilds = REBUILDS_BEFORE_SPLIT - 1;
            MS_TRY(ms_matrix_append_shared(call, pieces, made));
        }
    }
    MS_TRY(ms_matrix_split(call, matrix, slot, pieces));
    ms_call_unwind(call, mark);
    return MS_OK;
}

ms_status ms_split_before_update(ms_call *call, ms_matrix *matrix, int64_t lowest,
                                 int64_t highest) {
    const int64_t slot = ms_matrix_slot(matrix, lowest);
    const ms_block *block = matrix->slots[slot].block;
    const int64_t count =
        ms_min(ms_min(ms_shape_bytes(&block->shape) / smallest_piece_bytes(call), MOST_PIECES),
               block->shape.rows / (highest - lowest + 1));
    if (block->rebuilds < REBUILDS_BEFORE_SPLIT || count < 2)
        return MS_OK;
    MS_TRY(ms_slot_check_replaceable(call, matrix, slot));
    return split_slot(call, matrix, slot, count);
}

/* About what a job reads and writes in the cells that it assigns. */
static int64_t touched_bytes(const ms_assign_job *job) {
    const int64_t width = ms_width(job->source.dtype);
    if (job->points.count > 0)
        return 2 * job->points.count * width;
    if (job->block.layout != MS_LAYOUT_DENSE)
        return 2 * job->source_nnz * width;
    return (job->source.block_count > 0 ? 2 : 1) * job->rows.count * job->cols.count * width;
}

static ms_status open_in_place(ms_call *call, ms_write *write, ms_block_update *next) {
    ms_block *block = NULL;
    MS_TRY(ms_write_open(call, write, next->slot, &block));
    next->job.kind = MS_JOB_ASSIGN;
    next->job.assign.block = ms_view_at(block, write->matrix->slots[next->slot].first_row);
    return ms_call_give_workspace(call, &next->job);
}

/* Whoever else holds a CSR block keeps its old values, whether or not its entries change. */
static bool is_held_by_others(const ms_matrix *matrix, const ms_block *block) {
    return block->kind != MS_BLOCK_OWNED || block->owners > 1 ||
           block->pins > (matrix->pin_count > 0);
}

static ms_status merge(ms_call *call, ms_write *write, ms_block_update *next) {
    ms_matrix *target = write->matrix;
    const ms_slot *slot = &target->slots[next->slot];
    ms_assign_job *job = &next->job.assign;
    ms_block *old = slot->block;
    const bool shared = is_held_by_others(target, old);
    MS_TRY(ms_slot_check_replaceable(call, target, next->slot));
    MS_TRY(ms_block_decode(call, ms_job_reads(MS_JOB_MERGE), &old));
    MS_TRY(ms_block_acquire_whole(call, &write->admission, old, &old));
    job->block = ms_view_at(old, slot->first_row);
    job->block_nnz = old->shape.nnz;
    job->total = call->memory->device->scalar;
    const int64_t mark = ms_call_mark(call);
    int64_t nnz = 0;
    next->job.kind = MS_JOB_MERGE_COUNT;
    MS_TRY(ms_call_run_scalar(call, &next->job, touched_bytes(job), &nnz));
    ms_call_unwind(call, mark);
    if (nnz == MS_SAME_ENTRIES && !shared && old == slot->block)
        return open_in_place(call, write, next);

    const ms_block_shape shape =
        ms_csr_shape(job->block_rows, target->cols, nnz == MS_SAME_ENTRIES ? job->block_nnz : nnz,
                     target->dtype);
    MS_TRY(ms_scope_block(&call->scope, &shape, &next->merged, call->error));
    next->merged->rebuilds = slot->block->rebuilds + 1;
    next->job.kind = MS_JOB_MERGE;
    job->out = ms_block_device_view(next->merged);
    const int64_t made = ms_call_mark(call);
    MS_TRY(ms_call_run(call, &next->job, ms_shape_bytes(&old->shape) + ms_shape_bytes(&shape)));
    ms_call_unwind(call, made);
    return MS_OK;
}

ms_status ms_block_update_prepare(ms_call *call, ms_write *write, int64_t slot,
                                  const ms_assign_job *job, ms_block_update **updates) {
    const ms_block_shape shape = write->matrix->slots[slot].block->shape;
    ms_block_update *next = NULL;
    MS_TRY(ms_scope_host(&call->scope, 1, sizeof *next, &next, call->error));
    *next = (ms_block_update){.slot = slot, .job.assign = *job, .next = *updates};
    next->job.assign.block_rows = shape.rows;
    next->job.assign.block_cols = shape.cols;
    next->job.assign.source.dtype = shape.dtype;
    *updates = next;
    return (shape.layout == MS_LAYOUT_DENSE ? open_in_place : merge)(call, write, next);
}

ms_status ms_block_updates_apply(ms_call *call, ms_write *write, const ms_block_update *updates) {
    ms_write_commit(call, write);
    for (const ms_block_update *next = updates; next; next = next->next) {
        if (next->merged)
            ms_matrix_replace(write->matrix, next->slot, next->merged);
        else
            MS_TRY(ms_call_enqueue(call, &next->job, touched_bytes(&next->job.assign)));
    }
    return ms_write_finish(call, write);
}
