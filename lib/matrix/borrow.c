/* Matrices over what the caller keeps: borrowed arrays, and row sources. */
#include "matrix/borrow.h"

#include "base/arrays.h"
#include "base/options.h"
#include "matrix/create.h"
#include "matrix/from_runs.h"
#include "memory/sources/source.h"

#include <stdlib.h>

/* Adds rows that lie in the caller's arrays. */
static ms_status append_borrowed(ms_call *call, ms_matrix *matrix, const ms_block_shape *shape,
                                 ms_block_view view, ms_location location) {
    ms_block *block = NULL;
    MS_TRY(ms_block_create(call->memory, shape, &block, call->error));
    block->kind = location == MS_HOST ? MS_BLOCK_BORROWED_HOST : MS_BLOCK_BORROWED_DEVICE;
    block->on_host = location == MS_HOST;
    block->on_device = location == MS_DEVICE;
    block->borrowed = view;
    block->borrowed.first_row = 0;
    return ms_matrix_append(call, matrix, block);
}

/* The last step, so that the owner hears of nothing if the call fails. */
static ms_status set_owner(ms_call *call, ms_matrix *matrix, ms_external_owner prototype,
                           bool borrowed) {
    ms_external_owner *external_owner = malloc(sizeof *external_owner);
    if (!external_owner)
        return ms_fail_no_memory(call->error);
    *external_owner = prototype;
    if (!borrowed || matrix->slot_count == 0) {
        ms_external_owner_retire(call->memory, external_owner);
        return MS_OK;
    }
    (void)pthread_mutex_init(&external_owner->reading, NULL);
    external_owner->blocks = matrix->slot_count;
    int64_t slot = 0;
    do
        matrix->slots[slot].block->external_owner = external_owner;
    while (++slot < matrix->slot_count);
    return MS_OK;
}

static ms_external_owner owner_of(const ms_borrow_options *options) {
    return (ms_external_owner){.release = options->release, .state = options->state};
}

/* Arrays that kernels can use where they are never move, so they are one block. */
static ms_status borrow_dense(ms_call *call, const ms_dense *dense,
                              const ms_borrow_options *options, ms_matrix **result) {
    const bool moves = dense->location == MS_HOST && !ms_memory_is_shared(call->memory);
    const int64_t limit = moves ? call->context->block_bytes : MS_TOO_LARGE;
    ms_matrix *matrix = NULL;
    MS_TRY(ms_matrix_begin(call, dense->cols, dense->dtype, MS_DENSE, &matrix));
    matrix->writes_through = !options->read_only;
    while (matrix->rows < dense->rows) {
        const int64_t count =
            ms_dense_cut(dense->rows - matrix->rows, dense->cols, dense->dtype, limit);
        const ms_block_shape shape = ms_dense_shape(count, dense->cols, dense->dtype);
        const ms_block_view view = {.values = ms_dense_rows(dense, matrix->rows, count).values,
                                    .row_stride = dense->row_stride};
        MS_TRY(append_borrowed(call, matrix, &shape, view, dense->location));
    }
    MS_TRY(set_owner(call, matrix, owner_of(options), true));
    return ms_matrix_hand_over(matrix, result);
}

static ms_status borrow_canonical(ms_call *call, const ms_csr *csr, ms_matrix **matrix) {
    MS_TRY(ms_matrix_begin(call, csr->cols, csr->dtype, MS_CSR, matrix));
    for (int64_t first = 0; first < csr->rows; first = (*matrix)->rows) {
        ms_block_shape shape = ms_csr_shape(csr->rows, csr->cols, csr->nnz, csr->dtype);
        ms_block_view view = ms_csr_arrays(csr);
        if (csr->location == MS_HOST) {
            shape =
                ms_csr_piece_shape(csr, first, ms_csr_cut(csr, first, call->context->block_bytes));
            view = ms_csr_view(csr, first);
        }
        shape.offset_width = view.offset_width;
        shape.column_width = view.column_width;
        MS_TRY(append_borrowed(call, *matrix, &shape, view, csr->location));
    }
    return MS_OK;
}

static ms_status borrow_csr(ms_call *call, const ms_csr *csr, const ms_borrow_options *options,
                            ms_matrix **result) {
    bool usable = false;
    if (csr->column_type != MS_I64)
        MS_TRY(ms_csr_is_canonical(call, csr, &usable));
    if (!usable && options->forbid_copy)
        return ms_fail(call->error, MS_ERROR_ARGUMENT, "a copy is forbidden, but the CSR arrays %s",
                       csr->column_type == MS_I64
                           ? "have 64-bit columns"
                           : "are not canonical: offsets must rise from 0 to nnz, and each row's "
                             "columns rise within the matrix");
    ms_matrix *matrix = NULL;
    MS_TRY(usable ? borrow_canonical(call, csr, &matrix) : ms_copy_csr(call, csr, &matrix));
    if (!usable && csr->location == MS_DEVICE)
        MS_TRY(ms_call_wait(call));
    MS_TRY(set_owner(call, matrix, owner_of(options), usable));
    return ms_matrix_hand_over(matrix, result);
}

static ms_status append_unread(ms_call *call, ms_matrix *matrix, const ms_block_shape *shape,
                               int64_t place, ms_slot_origin origin) {
    ms_block *block = NULL;
    MS_TRY(ms_block_create(call->memory, shape, &block, call->error));
    block->in_source = true;
    block->source_place = place;
    MS_TRY(ms_matrix_append(call, matrix, block));
    matrix->slots[matrix->slot_count - 1].origin = origin;
    return MS_OK;
}

/* A run is one block, unless the budgets are small. */
static ms_status append_run(ms_call *call, ms_matrix *matrix, ms_csr rows) {
    rows.rows = matrix->rows + ms_cut_rows(&rows, matrix->rows, MS_SOURCE_RUN_BYTES).rows;
    for (ms_slot_origin origin = MS_SLOT_STARTS_RUN; matrix->rows < rows.rows;
         origin = MS_SLOT_CONTINUES_RUN) {
        const ms_block_shape shape = ms_cut_rows(&rows, matrix->rows, call->memory->staging_bytes);
        MS_TRY(append_unread(call, matrix, &shape, matrix->rows, origin));
    }
    return MS_OK;
}

static ms_status open_runs(ms_call *call, const ms_row_source *source, const ms_run_source *runs,
                           ms_matrix **result) {
    ms_matrix *matrix = NULL;
    MS_TRY(ms_matrix_begin(call, source->cols, source->dtype, MS_CSR, &matrix));
    for (int64_t k = 0; k < runs->count; k++)
        MS_TRY(append_unread(call, matrix, &runs->runs[k].shape, k, MS_SLOT_STARTS_SHORT_RUN));
    const ms_external_owner prototype = {
        .release = source->close, .state = source->state, .source = *source, .runs = *runs};
    MS_TRY(set_owner(call, matrix, prototype, true));
    return ms_matrix_hand_over(matrix, result);
}

ms_status ms_matrix_over_source(ms_call *call, const ms_row_source *source, ms_matrix **matrix) {
    const ms_csr csr = {.rows = source->rows,
                        .cols = source->cols,
                        .nnz = source->offsets ? source->offsets[source->rows] : 0,
                        .dtype = source->dtype,
                        .offset_type = MS_I64,
                        .offsets = (void *)source->offsets};
    if (csr.offsets)
        MS_TRY(ms_offsets_check(&csr, call->error));
    MS_TRY(ms_matrix_begin(call, csr.cols, csr.dtype, csr.offsets ? MS_CSR : MS_DENSE, matrix));
    while ((*matrix)->rows < csr.rows)
        MS_TRY(append_run(call, *matrix, csr));
    const ms_external_owner prototype = {
        .release = source->close, .state = source->state, .source = *source};
    return set_owner(call, *matrix, prototype, true);
}

static ms_status open_source(ms_call *call, const ms_row_source *source, ms_matrix **result) {
    ms_matrix *by_row = NULL, *by_column = NULL;
    if (source->transposed) {
        MS_TRY(ms_shape_check(source->cols, source->rows, call->error));
        MS_TRY(ms_matrix_begin(call, source->rows, source->dtype,
                               source->offsets ? MS_CSR : MS_DENSE, &by_column));
    }
    MS_TRY(ms_matrix_over_source(call, source, &by_row));
    if (!by_column)
        return ms_matrix_hand_over(by_row, result);
    by_column->rows = by_row->cols;
    if (by_column->rows > 0) { /* or else there is nothing to turn */
        by_column->transpose = by_row;
        by_row->references++;
    }
    return ms_matrix_hand_over(by_column, result);
}

ms_status ms_matrix_borrow_dense(ms_context *context, const ms_dense *dense,
                                 const ms_borrow_options *options, ms_matrix **matrix,
                                 ms_error *error) {
    MS_REQUIRE(context, error);
    MS_REQUIRE(dense, error);
    MS_REQUIRE(matrix, error);
    ms_borrow_options ours;
    ms_dense checked;
    MS_TRY(ms_options_read(&ours, sizeof ours, options, error));
    MS_TRY(ms_dense_check(dense, &checked, error));
    ms_call call;
    MS_TRY(ms_call_begin(&call, context, NULL, error));
    return ms_call_end(&call, borrow_dense(&call, &checked, &ours, matrix));
}

ms_status ms_matrix_borrow_csr(ms_context *context, const ms_csr *csr,
                               const ms_borrow_options *options, ms_matrix **matrix,
                               ms_error *error) {
    MS_REQUIRE(context, error);
    MS_REQUIRE(csr, error);
    MS_REQUIRE(matrix, error);
    ms_borrow_options ours;
    MS_TRY(ms_options_read(&ours, sizeof ours, options, error));
    MS_TRY(ms_csr_check(csr, error));
    ms_call call;
    MS_TRY(ms_call_begin(&call, context, "borrow", error));
    return ms_call_end(&call, borrow_csr(&call, csr, &ours, matrix));
}

ms_status ms_matrix_from_source(ms_context *context, const ms_row_source *source,
                                ms_matrix **matrix, ms_error *error) {
    MS_REQUIRE(context, error);
    MS_REQUIRE(source, error);
    MS_REQUIRE(matrix, error);
    ms_row_source ours;
    MS_TRY(ms_options_read(&ours, sizeof ours, source, error));
    if (!ours.read == !ours.fill)
        return ms_fail(error, MS_ERROR_ARGUMENT, "a row source needs one of read and fill");
    MS_TRY(ms_shape_check(ours.rows, ours.cols, error));
    MS_TRY(ms_dtype_check(ours.dtype, error));
    ms_call call;
    MS_TRY(ms_call_begin(&call, context, NULL, error));
    return ms_call_end(&call, open_source(&call, &ours, matrix));
}

ms_status ms_matrix_from_runs(ms_context *context, const ms_row_source *source,
                              const ms_run_source *runs, ms_matrix **matrix, ms_error *error) {
    ms_call call;
    MS_TRY(ms_call_begin(&call, context, NULL, error));
    return ms_call_end(&call, open_runs(&call, source, runs, matrix));
}
