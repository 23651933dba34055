/* A lease is a scope that pins a matrix's blocks, and holds any indices converted for it. */
#include "base/options.h"
#include "matrix/chores.h"
#include "matrix/steer.h"
#include "matrix/write.h"
#include "memory/residency.h"

#include <matslice/memory.h>

#include <stdlib.h>

struct ms_lease {
    ms_context *context;
    int64_t block_count;
    ms_lease_block *blocks;
    ms_scope scope;
};

static ms_dtype index_type_of(int width) {
    return width == 2 ? MS_U16 : width == 4 ? MS_I32 : MS_I64;
}

/* Leaves `*indices` alone if they are of `type` already, and start at 0. */
static ms_status convert(ms_call *call, void **indices, int width, int64_t count, int64_t base,
                         ms_dtype type) {
    if (width == ms_width(type) && base == 0)
        return MS_OK;
    const ms_block_shape shape = ms_dense_shape(count, 1, type);
    ms_block *block = NULL;
    MS_TRY(ms_block_create_on_device(call->memory, &shape, &block, call->error));
    MS_TRY(ms_scope_keep(&call->scope, block, call->error));
    const void *from = *indices;
    *indices = ms_block_device_view(block).values;
    return ms_reindex(call, &(ms_reindex_job){from, *indices, width, ms_width(type), count, base});
}

static ms_status lend_block(ms_call *call, const ms_slot *slot, ms_dtype index_type,
                            ms_lease_block *lent) {
    const ms_block_shape *shape = &slot->block->shape;
    const ms_block_view view = ms_block_device_view(slot->block);
    *lent = (ms_lease_block){.first_row = slot->first_row, .layout = shape->layout};
    if (shape->layout == MS_DENSE) {
        lent->dense = (ms_dense){shape->rows, shape->cols, shape->dtype,
                                 MS_DEVICE,   view.values, view.row_stride};
        return MS_OK;
    }
    if (index_type == MS_I32 && shape->nnz > INT32_MAX)
        return ms_fail(call->error, MS_ERROR_TYPE,
                       "a block of %" PRId64 " entries is too large for i32 offsets", shape->nnz);
    ms_csr *csr = &lent->csr;
    *csr = (ms_csr){.rows = shape->rows,
                    .cols = shape->cols,
                    .nnz = shape->nnz,
                    .dtype = shape->dtype,
                    .location = MS_DEVICE,
                    .offset_type = index_type ? index_type : index_type_of(view.offset_width),
                    .column_type = index_type ? index_type : index_type_of(view.column_width),
                    .offsets = view.offsets,
                    .columns = view.columns,
                    .values = view.values};
    MS_TRY(convert(call, &csr->offsets, view.offset_width, shape->rows + 1, view.first_entry,
                   csr->offset_type));
    return convert(call, &csr->columns, view.column_width, shape->nnz, 0, csr->column_type);
}

static ms_status make_writable(ms_call *call, ms_matrix *matrix) {
    for (int64_t k = 0; k < matrix->slot_count; k++) {
        MS_TRY(ms_slot_make_private(call, matrix, k));
        if (ms_block_is_mirrored(call, matrix->slots[k].block))
            return ms_fail(
                call->error, MS_ERROR_UNSUPPORTED,
                "borrowed host memory cannot be lent for writing: copy the matrix first");
    }
    return MS_OK;
}

static ms_status lend(ms_call *call, ms_matrix *matrix, const ms_lease_options *options,
                      ms_lease **result) {
    ms_lease_block *blocks = NULL;
    MS_TRY(ms_matrix_hold(call, matrix));
    if (options->writable)
        MS_TRY(make_writable(call, matrix));
    MS_TRY(ms_matrix_settle(call, matrix));
    MS_TRY(ms_scope_host(&call->scope, matrix->slot_count, sizeof *blocks, &blocks, call->error));
    for (int64_t k = 0; k < matrix->slot_count; k++) {
        MS_TRY(lend_block(call, &matrix->slots[k], options->index_type, &blocks[k]));
        if (options->writable) {
            MS_TRY(ms_scope_pin_to_write(&call->scope, matrix->slots[k].block, call->error));
            ms_block_mark_written(matrix->slots[k].block);
        }
    }
    ms_lease *lease = malloc(sizeof *lease);
    if (!lease)
        return ms_fail_no_memory(call->error);
    *lease =
        (ms_lease){.context = call->context, .block_count = matrix->slot_count, .blocks = blocks};
    ms_call_bequeath(call, &lease->scope);
    *result = lease;
    return MS_OK;
}

ms_status ms_matrix_lease(ms_matrix *matrix, const ms_lease_options *options, ms_lease **lease,
                          ms_error *error) {
    MS_REQUIRE(matrix, error);
    MS_REQUIRE(lease, error);
    ms_lease_options ours;
    MS_TRY(ms_options_read(&ours, sizeof ours, options, error));
    if (ours.index_type && ours.index_type != MS_I32 && ours.index_type != MS_I64)
        return ms_fail(error, MS_ERROR_TYPE, "indices are lent as i32 or i64, not as %s",
                       ms_dtype_name(ours.index_type));
    ms_call call;
    MS_TRY(ms_call_begin(&call, matrix->context, "lease", error));
    return ms_call_end(&call, lend(&call, matrix, &ours, lease));
}

int64_t ms_lease_block_count(const ms_lease *lease) {
    return lease ? lease->block_count : 0;
}

ms_status ms_lease_describe(const ms_lease *lease, int64_t index, ms_lease_block *block,
                            ms_error *error) {
    MS_REQUIRE(lease, error);
    MS_REQUIRE(block, error);
    if (index < 0 || index >= lease->block_count)
        return ms_fail(error, MS_ERROR_INDEX,
                       "block %" PRId64 " is outside a lease of %" PRId64 " blocks", index,
                       lease->block_count);
    return ms_info_write(block, &lease->blocks[index], sizeof *block, error);
}

void ms_lease_end(ms_lease *lease, void *stream) {
    if (!lease)
        return;
    ms_call call;
    ms_call_begin_destructor(&call, lease->context);
    ms_device *device = call.memory->device;
    if (stream && stream != device->stream)
        (void)device->backend->follow_stream(device, stream, NULL);
    ms_scope_unwind(&lease->scope, 0);
    free(lease);
    ms_call_end_destructor(&call);
}
