/* A lease is a scope that pins a matrix's blocks, and holds any indices converted for it. */
#include "ops/lease.h"

#include "base/options.h"
#include "matrix/access/fence.h"
#include "matrix/access/whole.h"
#include "matrix/access/write.h"
#include "memory/residency.h"
#include "ops/slice/slice.h"
#include "ops/transpose/by_column.h"
#include "runtime/array_jobs.h"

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
    const void *from = *indices;
    MS_TRY(ms_scope_resident(&call->scope, count, ms_dtype_size(type), indices, call->error));
    return ms_reindex(call, &(ms_reindex_job){from, *indices, width, ms_width(type), count, base});
}

static ms_status lease_block(ms_call *call, const ms_slot *slot, ms_dtype index_type,
                             ms_lease_block *leased) {
    const ms_block_shape *shape = &slot->block->shape;
    const ms_block_view view = ms_block_device_view(slot->block);
    *leased = (ms_lease_block){.first_row = slot->first_row,
                               .layout = ms_layouts[shape->layout]->shown_as};
    if (shape->layout == MS_LAYOUT_DENSE) {
        leased->dense = (ms_dense){shape->rows, shape->cols, shape->dtype,
                                   MS_DEVICE,   view.values, view.row_stride};
        return MS_OK;
    }
    if (index_type == MS_I32 && shape->nnz > INT32_MAX)
        return ms_fail(call->error, MS_ERROR_TYPE,
                       "a block of %" PRId64 " entries is too large for i32 offsets", shape->nnz);
    ms_csr *csr = &leased->csr;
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

/* A matrix with no rows has no block, but a joined lease needs one. */
static ms_status lease_no_rows(ms_call *call, const ms_matrix *matrix, ms_dtype index_type,
                               ms_lease_block *leased) {
    const ms_block_shape shape = matrix->layout == MS_DENSE
                                     ? ms_dense_shape(0, matrix->cols, matrix->dtype)
                                     : ms_csr_shape(0, matrix->cols, 0, matrix->dtype);
    ms_slot slot = {0};
    MS_TRY(ms_block_create_on_device(call->memory, &shape, &slot.block, call->error));
    MS_TRY(ms_scope_keep(&call->scope, slot.block, call->error));
    if (shape.layout == MS_LAYOUT_CSR)
        MS_TRY(ms_clear(call, ms_block_device_view(slot.block).offsets, 1, MS_I64));
    return lease_block(call, &slot, index_type, leased);
}

/* Writes could not get back to the caller's arrays. */
static ms_status check_not_mirrored(const ms_call *call, const ms_matrix *matrix) {
    if (matrix->writes_through && matrix->slot_count > 0 &&
        ms_block_is_mirrored(call, matrix->slots[0].block))
        return ms_fail(call->error, MS_ERROR_UNSUPPORTED,
                       "borrowed host memory cannot be joined or lent for writing: copy the matrix "
                       "first");
    return MS_OK;
}

static ms_status join(ms_call *call, ms_matrix *matrix) {
    MS_TRY(check_not_mirrored(call, matrix));
    for (int64_t k = 0; k < matrix->slot_count; k++)
        if (ms_slot_check_replaceable(call, matrix, k) != MS_OK)
            return ms_fail(call->error, MS_ERROR_STATE,
                           "the matrix must be joined into one block, but a plan or a writable "
                           "lease relies on its blocks: end that first");
    const int64_t mark = ms_call_mark(call);
    ms_matrix *whole = NULL;
    MS_TRY(ms_matrix_copy(call, matrix, &whole));
    if (whole->slot_count > 1 && !ms_matrix_is_stored_as(matrix, MS_PLAIN_BLOCKS))
        MS_TRY(ms_matrix_copy(call, whole, &whole)); /* it was unpacked in pieces */
    if (whole->slot_count > 1 ||
        !(whole->slots[0].block->on_device || ms_memory_is_shared(call->memory)))
        return ms_memory_refuse(call->memory, whole->bytes, call->error);
    ms_matrix_collapse(matrix, whole->slots[0].block);
    ms_scope_unwind(&call->scope, mark);
    return MS_OK;
}

/* Gives the matrix the blocks that the lease needs, and pins them on the device. */
static ms_status prepare(ms_call *call, ms_matrix *matrix, const ms_lease_options *options) {
    MS_TRY(ms_matrix_hold(call, matrix));
    if ((options->joined && matrix->slot_count > 1) ||
        !ms_matrix_is_stored_as(matrix, MS_PLAIN_BLOCKS))
        MS_TRY(join(call, matrix));
    if (options->writable) {
        MS_TRY(check_not_mirrored(call, matrix));
        MS_TRY(ms_matrix_make_private(call, matrix));
    }
    return ms_matrix_make_resident(call, matrix);
}

/* Whether a dense matrix of one block can be lent with no more work. */
static bool is_leased_as_is(const ms_matrix *matrix) {
    return matrix->layout == MS_DENSE && matrix->slot_count == 1 &&
           matrix->slots[0].block->kind == MS_BLOCK_OWNED && matrix->slots[0].block->owners == 1;
}

ms_status ms_lease_acquire(ms_call *call, ms_matrix *matrix, const ms_lease_options *options,
                           void *stream, ms_lease_block **blocks) {
    if (options->index_type && options->index_type != MS_I32 && options->index_type != MS_I64)
        return ms_fail(call->error, MS_ERROR_TYPE, "indices are lent as i32 or i64, not as %s",
                       ms_dtype_name(options->index_type));
    MS_TRY(ms_matrix_turn(call, matrix));
    void *fence = is_leased_as_is(matrix) ? ms_matrix_valid_fence(matrix) : NULL;
    MS_TRY(prepare(call, matrix, options));
    matrix->exposed = true;
    matrix->version += options->writable;
    MS_TRY(
        ms_scope_host(&call->scope, matrix->slot_count + 1, sizeof **blocks, blocks, call->error));
    if (options->joined && matrix->slot_count == 0)
        MS_TRY(lease_no_rows(call, matrix, options->index_type, *blocks));
    for (int64_t k = 0; k < matrix->slot_count; k++) {
        MS_TRY(lease_block(call, &matrix->slots[k], options->index_type, &(*blocks)[k]));
        if (options->writable) {
            MS_TRY(ms_scope_pin_to_write(&call->scope, matrix->slots[k].block, call->error));
            ms_block_mark_written(call->memory, matrix->slots[k].block);
        }
    }
    ms_device *device = call->memory->device;
    if (!stream || stream == device->stream)
        return MS_OK;
    return device->backend->lead_stream(device, stream, fence, call->error);
}

/* Across the edge of a capture the holder keeps the order, as with ms_context_set_stream. */
void ms_lease_release(ms_call *call, ms_scope *scope, void *stream) {
    ms_device *device = call->memory->device;
    if (stream) /* even the context's: a per-thread stream is not the same for its holder */
        (void)device->backend->follow_stream(device, stream, NULL);
    ms_scope_unwind(scope, 0);
}

static ms_status make_lease(ms_call *call, ms_matrix *matrix, const ms_lease_options *options,
                            ms_lease **result) {
    ms_lease_block *blocks = NULL;
    MS_TRY(ms_lease_acquire(call, matrix, options, NULL, &blocks));
    ms_lease *lease = malloc(sizeof *lease);
    if (!lease)
        return ms_fail_no_memory(call->error);
    *lease = (ms_lease){.context = call->context,
                        .block_count = options->joined ? 1 : matrix->slot_count,
                        .blocks = blocks};
    ms_call_move_scope(call, &lease->scope);
    *result = lease;
    return MS_OK;
}

ms_status ms_matrix_lease(ms_matrix *matrix, const ms_lease_options *options, ms_lease **lease,
                          ms_error *error) {
    MS_REQUIRE(matrix, error);
    MS_REQUIRE(lease, error);
    ms_lease_options ours;
    MS_TRY(ms_options_read(&ours, sizeof ours, options, error));
    ms_call call;
    MS_TRY(ms_call_begin_changing(&call, matrix, "lease", error));
    return ms_call_end(&call, make_lease(&call, matrix, &ours, lease));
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
    ms_lease_release(&call, &lease->scope, stream);
    free(lease);
    ms_call_end_destructor(&call);
}
