#include "matrix/access/dense_output.h"

#include "base/arrays.h"
#include "memory/host.h"
#include "memory/residency.h"

static ms_status fill_block(ms_call *call, ms_block *block, int64_t first,
                            ms_row_writer *write_rows, const void *state) {
    const ms_block_shape *shape = &block->shape;
    const ms_dense out = {.rows = shape->rows,
                          .cols = shape->cols,
                          .dtype = shape->dtype,
                          .location = MS_DEVICE,
                          .values = ms_block_device_view(block).values,
                          .row_stride = shape->cols};
    return shape->cols > 0 ? write_rows(call, first, &out, state) : MS_OK;
}

/* Whatever the device cannot hold ends up on the host. */
static ms_status check_room(ms_call *call, const ms_block_shape *shape) {
    const ms_memory *memory = call->memory;
    const int64_t bytes = ms_shape_bytes(shape), host_room = ms_host_room(memory, bytes);
    const int64_t device_room = ms_memory_is_shared(memory) ? 0 : ms_memory_available(memory, NULL);
    if (bytes <= host_room + device_room)
        return MS_OK;
    if (ms_memory_is_shared(memory)) {
        (void)ms_host_check_room(memory, bytes, call->error);
    } else {
        (void)ms_memory_refuse(memory, bytes, call->error);
        ms_error_prefix(call->error, "the host has only %s to spare, and it is ",
                        ms_bytes(host_room).text);
    }
    ms_error_prefix(call->error,
                    "a dense %" PRId64 " x %" PRId64 " result is too large: ", shape->rows,
                    shape->cols);
    return MS_ERROR_MEMORY;
}

ms_status ms_dense_output_matrix(ms_call *call, const ms_block_shape *shape,
                                 ms_row_writer *write_rows, const void *state, ms_matrix **matrix) {
    MS_TRY(ms_matrix_begin(call, shape->cols, shape->dtype, MS_DENSE, matrix));
    const int64_t mark = ms_call_mark(call);
    for (int64_t first = 0; first < shape->rows; first = (*matrix)->rows) {
        ms_block *block = NULL;
        ms_status status = MS_ERROR_MEMORY;
        if (first == 0)
            status = ms_block_create_on_device(call->memory, shape, &block, call->error);
        if (status == MS_ERROR_MEMORY) {
            if (first == 0)
                MS_TRY(check_room(call, shape));
            const int64_t limit =
                ms_min(call->context->block_bytes, call->memory->budget_bytes / 4);
            const int64_t rows =
                ms_dense_cut(shape->rows - first, shape->cols, shape->dtype, limit);
            const ms_block_shape piece = ms_dense_shape(rows, shape->cols, shape->dtype);
            status = ms_block_create_accessible(call->memory, &piece, &block, call->error);
        }
        MS_TRY(status);
        MS_TRY(ms_scope_keep(&call->scope, block, call->error));
        MS_TRY(fill_block(call, block, first, write_rows, state));
        MS_TRY(ms_matrix_append_shared(call, *matrix, block));
        ms_call_unwind(call, mark);
    }
    return MS_OK;
}

static ms_status write_through_device(ms_call *call, const ms_dense *out, ms_row_writer *write_rows,
                                      const void *state) {
    const int64_t mark = ms_call_mark(call), limit = ms_call_staging_bytes(call);
    for (int64_t first = 0; first < out->rows;) {
        const int64_t rows = ms_dense_cut(out->rows - first, out->cols, out->dtype, limit);
        const ms_block_shape shape = ms_dense_shape(rows, out->cols, out->dtype);
        ms_block *block = NULL;
        MS_TRY(ms_scope_block(&call->scope, &shape, &block, call->error));
        MS_TRY(fill_block(call, block, first, write_rows, state));
        const ms_block_view from = ms_block_device_view(block);
        const ms_block_view to = {.values = ms_dense_rows(out, first, rows).values,
                                  .row_stride = out->row_stride};
        MS_TRY(ms_memory_copy_block(call->memory, &shape, &to, &from, MS_COPY_FROM_DEVICE,
                                    call->error));
        first += rows;
        ms_call_unwind(call, mark);
    }
    return MS_OK;
}

ms_status ms_dense_output_into(ms_call *call, const ms_dense *out, ms_row_writer *write_rows,
                               const void *state) {
    const bool direct = out->location == MS_DEVICE || ms_memory_is_shared(call->memory);
    if (out->rows > 0 && out->cols > 0)
        MS_TRY(direct ? write_rows(call, 0, out, state)
                      : write_through_device(call, out, write_rows, state));
    return out->location == MS_HOST ? ms_call_wait(call) : MS_OK;
}
