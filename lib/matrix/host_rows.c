#include "matrix/host_rows.h"

#include "matrix/canonical.h"
#include "memory/host.h"
#include "memory/residency.h"

int64_t ms_rows_entries(const ms_block *block, int64_t first, int64_t rows) {
    if (block->shape.layout == MS_DENSE)
        return rows * block->shape.cols;
    if (block->on_host) {
        const ms_block_view view = ms_block_host_view(block);
        return ms_block_offset(&view, first + rows) - ms_block_offset(&view, first);
    }
    const int64_t *offsets = block->lender->source.offsets + block->source_row + first;
    return offsets[rows] - offsets[0];
}

static ms_status read_source(ms_call *call, const ms_block *block, int64_t first, int64_t rows,
                             int64_t *columns, void *values) {
    const ms_row_source *source = &block->lender->source;
    const int64_t entry_bytes = ms_width(source->dtype) + block->shape.column_width;
    ms_error ignored;
    const ms_span span = ms_span_on_host();
    const ms_status status = source->read(source->state, block->source_row + first, rows, columns,
                                          values, call->error ? call->error : &ignored);
    if (status == MS_OK)
        ms_recorder_event(call->memory->recorder, span, MS_EVENT_SOURCE_READ,
                          ms_rows_entries(block, first, rows) * entry_bytes);
    else
        ms_recorder_cancel(call->memory->recorder, span);
    return status;
}

static ms_status copy_dense(ms_call *call, const ms_block *block, int64_t first, int64_t rows,
                            ms_block *to, int64_t to_row) {
    const ms_block_shape shape = ms_dense_shape(rows, block->shape.cols, block->shape.dtype);
    const int width = ms_width(shape.dtype);
    if (shape.cols == 0)
        return MS_OK;
    ms_block_view into = ms_block_host_view(to);
    into.values = ms_block_row(&into, to_row, shape.cols, width).values;
    if (!block->on_host)
        return read_source(call, block, first, rows, NULL, into.values);
    ms_block_view from = ms_block_host_view(block);
    from.values = ms_block_row(&from, first, shape.cols, width).values;
    ms_host_copy_block(&shape, &into, &from);
    return MS_OK;
}

static ms_status view_sparse(ms_call *call, const ms_block *block, int64_t first, int64_t rows,
                             ms_block_view *view) {
    if (block->on_host) {
        *view = ms_block_host_view(block);
        view->offsets = (char *)view->offsets + first * view->offset_width;
        return MS_OK;
    }
    const int64_t row = block->source_row + first, entries = ms_rows_entries(block, first, rows);
    const int64_t *offsets = block->lender->source.offsets + row;
    *view = (ms_block_view){.first_row = row,
                            .offsets = (void *)offsets,
                            .first_entry = offsets[0],
                            .offset_width = sizeof *offsets,
                            .column_width = sizeof(int64_t)};
    MS_TRY(ms_scope_host(&call->scope, entries, sizeof(int64_t), &view->columns, call->error));
    MS_TRY(ms_scope_host(&call->scope, entries, ms_dtype_size(block->shape.dtype), &view->values,
                         call->error));
    return entries == 0 ? MS_OK
                        : read_source(call, block, first, rows, view->columns, view->values);
}

ms_status ms_rows_copy(ms_call *call, const ms_block *block, int64_t first, int64_t rows,
                       ms_block *to, int64_t to_row) {
    if (block->shape.layout == MS_DENSE)
        return copy_dense(call, block, first, rows, to, to_row);
    const int64_t mark = ms_call_mark(call);
    const ms_block_view into = ms_block_host_view(to);
    ms_block_view from;
    MS_TRY(view_sparse(call, block, first, rows, &from));
    if (to_row == 0)
        ms_index_store(into.offsets, into.offset_width, 0, 0);
    MS_TRY(ms_canonical_copy(&from, rows, &to->shape, &into, to_row, call->error));
    to->shape.nnz = ms_block_offset(&into, to_row + rows);
    ms_scope_unwind(&call->scope, mark);
    return MS_OK;
}

ms_status ms_block_load(ms_call *call, ms_block *block) {
    if (!ms_block_is_unread(block))
        return MS_OK;
    MS_TRY(ms_block_allocate_host(call->memory, block, call->error));
    const ms_status status = ms_rows_copy(call, block, 0, block->shape.rows, block, 0);
    if (status != MS_OK) {
        ms_block_drop_host(call->memory, block);
        return status;
    }
    block->on_host = true;
    block->rows_staged = 0;
    return MS_OK;
}

ms_status ms_block_peek(ms_call *call, ms_block *block, ms_block_view *view) {
    MS_TRY(ms_scope_pin(&call->scope, block, call->error));
    MS_TRY(ms_block_load(call, block));
    if (block->on_host || ms_memory_is_shared(call->memory)) {
        *view = ms_block_host_view(block);
        return MS_OK;
    }
    void *copy = NULL;
    MS_TRY(ms_scope_host(&call->scope, ms_shape_bytes(&block->shape), 1, &copy, call->error));
    const ms_block_view from = ms_block_device_view(block);
    *view = ms_shape_view(&block->shape, copy);
    view->first_entry = from.first_entry;
    return ms_memory_copy_block(call->memory, &block->shape, view, &from, MS_COPY_FROM_DEVICE,
                                call->error);
}
