#include "matrix/unpack.h"

/* What a position costs in offsets and lists. */
enum { POSITION_BYTES = 32 };

ms_unpacker ms_unpacker_begin(ms_call *call, const ms_matrix_view *matrix, const ms_axis *rows) {
    return (ms_unpacker){
        .call = call,
        .whole = {.matrix = *matrix, .rows = *rows},
        .mark = ms_call_mark(call),
        .counted = {.cols = matrix->cols, .dtype = matrix->dtype, .offset_type = MS_I64}};
}

static ms_status count_more(ms_unpacker *self) {
    ms_call *call = self->call;
    const int64_t rows =
        ms_min(self->whole.rows.count - self->next, ms_call_staging_bytes(call) / POSITION_BYTES);
    ms_call_unwind(call, self->mark);
    MS_TRY(ms_scope_scratch(&call->scope, rows + 1, sizeof *self->offsets, &self->offsets,
                            call->error));
    ms_job job = {.kind = MS_JOB_COUNT_PACKED, .unpack = self->whole};
    job.unpack.rows = ms_axis_part(&self->whole.rows, self->next, rows);
    job.unpack.offsets = self->offsets;
    MS_TRY(ms_call_run(call, &job, rows * POSITION_BYTES));
    MS_TRY(ms_scope_download(&call->scope, self->offsets, rows + 1, sizeof *self->offsets,
                             &self->counted.offsets, call->error));
    self->counted.rows = rows;
    self->counted_first = self->next;
    self->counted_mark = ms_call_mark(call);
    return MS_OK;
}

/* Unpacking reports a bad index as it was given, so the list's own reports go nowhere. */
static ms_status make_list(ms_call *call, ms_unpack_job *job, ms_axis *list) {
    const int64_t count = job->rows.count;
    MS_TRY(ms_scope_scratch(&call->scope, count, sizeof *job->renumbered, &job->renumbered,
                            call->error));
    *list = (ms_axis){.count = count,
                      .list = job->renumbered,
                      .length = job->rows.length + count,
                      .list_width = sizeof *job->renumbered};
    return job->rows.fault ? ms_scope_upload(&call->scope, &(ms_fault){0}, sizeof(ms_fault),
                                             &list->fault, call->error)
                           : MS_OK;
}

ms_status ms_unpack_next(ms_unpacker *unpacker, ms_unpacked *piece) {
    ms_call *call = unpacker->call;
    if (unpacker->next == unpacker->counted_first + unpacker->counted.rows)
        MS_TRY(count_more(unpacker));
    ms_call_unwind(call, unpacker->counted_mark);
    MS_TRY(ms_call_check_interrupt(call));
    const int64_t skipped = unpacker->next - unpacker->counted_first;
    const ms_block_shape shape =
        ms_cut_rows(&unpacker->counted, skipped, ms_call_staging_bytes(call));
    *piece = (ms_unpacked){unpacker->next, NULL, ms_axis_range(0, shape.rows, shape.rows)};
    MS_TRY(ms_scope_block(&call->scope, &shape, &piece->block, call->error));
    ms_job job = {.kind = MS_JOB_UNPACK, .unpack = unpacker->whole};
    job.unpack.rows = ms_axis_part(&unpacker->whole.rows, unpacker->next, shape.rows);
    job.unpack.offsets = unpacker->offsets + skipped;
    job.unpack.nnz = shape.nnz;
    job.unpack.out = ms_block_device_view(piece->block);
    if (job.unpack.rows.fault || job.unpack.matrix.layouts != MS_PACKED_BLOCKS)
        MS_TRY(make_list(call, &job.unpack, &piece->rows));
    unpacker->next += shape.rows;
    return ms_call_run(call, &job, ms_shape_bytes(&shape));
}
