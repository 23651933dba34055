#include "matrix/access/acquire.h"

#include "matrix/access/host_rows.h"
#include "memory/host.h"
#include "memory/pool.h"
#include "memory/residency.h"
#include "runtime/array_jobs.h"

ms_admission ms_admission_begin(const ms_call *call, ms_matrix *matrix) {
    const int64_t limit = ms_memory_copy_limit(call->memory);
    const bool fits = matrix->bytes <= limit;
    const ms_admission admission = {
        .request = {.user = matrix,
                    .spare_since = fits ? UINT64_MAX : matrix->last_access,
                    .leave_bytes = call->memory->budget_bytes - limit},
        .room_bytes = -1};
    matrix->last_access = call->memory->clock;
    return admission;
}

/* A block that is mostly wanted is read whole, at the cost of others, unless the cache could never
 * keep the rest. One that is wanted a few rows at a time earns its place once those add up, but
 * only if there is room to spare: a shuffle over a file beyond the host budget would otherwise read
 * every block again and again. */
bool ms_block_is_worth_loading(const ms_memory *memory, const ms_block *block, int64_t rows) {
    const int64_t bytes = ms_shape_bytes(&block->shape);
    if (rows >= ms_divide_up(block->shape.rows, 2))
        return rows >= block->shape.rows || bytes <= memory->cache_bytes;
    return rows > 0 && block->rows_staged + rows >= ms_divide_up(block->shape.rows, 8) &&
           bytes + ms_host_reserve(memory) <= memory->host_budget_bytes - memory->host_bytes &&
           bytes <= ms_host_cache_room(memory);
}

/* Having no room is not a failure here. */
static ms_status offer_to_device(ms_call *call, ms_admission *admission, ms_block *block) {
    const int64_t bytes = ms_device_buffer_bytes(ms_shape_bytes(&block->shape));
    if (block->stays_on_host || (block->pins > 0 && block->host_mapping)) /* or it is used there */
        return MS_OK;
    if (admission->room_bytes < 0)
        admission->room_bytes = ms_max(ms_memory_available(call->memory, &admission->request), 0);
    if (bytes > admission->room_bytes) {
        ms_block_set_wanted(call->memory, block, true);
        return MS_OK;
    }
    const ms_status status =
        ms_block_upload(call->memory, block, &admission->request, MS_STREAM_WORK, call->error);
    admission->room_bytes = status == MS_OK ? admission->room_bytes - bytes : 0;
    return status == MS_ERROR_MEMORY ? MS_OK : status;
}

static ms_status acquire_loaded(ms_call *call, ms_admission *admission, ms_block *block,
                                bool *acquired) {
    ms_memory *memory = call->memory;
    *acquired = block->on_device || ms_memory_is_shared(memory);
    /* A copy of borrowed host memory would miss what its owner writes there. */
    if (!*acquired && (block->kind == MS_BLOCK_OWNED || call->next_step)) {
        MS_TRY(offer_to_device(call, admission, block));
        *acquired = block->on_device || (block->kind == MS_BLOCK_OWNED &&
                                         ms_block_page_lock(memory, block, NULL) == MS_OK);
    }
    MS_TRY(ms_scope_pin(&call->scope, block, call->error));
    return ms_block_use(memory, block, admission->request.user, call->error);
}

ms_status ms_block_acquire(ms_call *call, ms_admission *admission, ms_block *block, int64_t rows,
                           bool *acquired) {
    if (ms_block_is_unread(block) && !call->next_step &&
        !(ms_block_is_worth_loading(call->memory, block, rows) &&
          ms_host_can_load(call->memory, ms_shape_bytes(&block->shape)))) {
        block->rows_staged += rows;
        *acquired = false;
        return MS_OK;
    }
    MS_TRY(ms_block_load(call, block));
    return acquire_loaded(call, admission, block, acquired);
}

ms_status ms_block_acquire_whole(ms_call *call, ms_admission *admission, ms_block *block,
                                 ms_block **usable) {
    bool acquired = false;
    MS_TRY(ms_block_load(call, block));
    MS_TRY(acquire_loaded(call, admission, block, &acquired));
    *usable = block;
    return acquired ? MS_OK : ms_block_clone(call, block, usable);
}

ms_status ms_block_clone(ms_call *call, ms_block *block, ms_block **clone) {
    MS_TRY(ms_scope_pin(&call->scope, block, call->error));
    MS_TRY(ms_block_load(call, block));
    MS_TRY(ms_block_use(call->memory, block, block->user, call->error));
    MS_TRY(ms_scope_block(&call->scope, &block->shape, clone, call->error));
    const ms_block_view from = ms_block_device_view(block), to = ms_block_device_view(*clone);
    const bool accessible = block->on_device || block->host_mapping;
    MS_TRY(ms_memory_copy_block(call->memory, &block->shape, &to, &from,
                                accessible ? MS_COPY_ON_DEVICE : MS_COPY_TO_DEVICE, call->error));
    if (from.first_entry == 0)
        return MS_OK;
    return ms_reindex(call,
                      &(ms_reindex_job){to.offsets, to.offsets, to.offset_width, to.offset_width,
                                        block->shape.rows + 1, from.first_entry});
}

ms_status ms_view_assemble(ms_call *call, const ms_matrix *matrix, const ms_block_view *blocks,
                           int64_t count, ms_matrix_view *view) {
    *view = (ms_matrix_view){.cols = matrix->cols,
                             .dtype = matrix->dtype,
                             .block_count = (int)count,
                             .dense = true,
                             .sparse = true};
    int64_t address_bits = 0;
    for (int64_t k = 0; k < count; k++) {
        view->layouts |= (uint8_t)(1 << blocks[k].layout);
        view->dense &= blocks[k].layout == MS_LAYOUT_DENSE;
        view->sparse &= blocks[k].layout != MS_LAYOUT_DENSE;
        address_bits |= (intptr_t)blocks[k].values | blocks[k].row_stride * ms_width(matrix->dtype);
    }
    view->alignment = ms_alignment(address_bits);
    if (count > MS_NEAR_BLOCKS)
        return ms_scope_upload(&call->scope, blocks, count * (int64_t)sizeof *blocks, &view->far,
                               call->error);
    memcpy(view->near, blocks, (size_t)count * sizeof *blocks);
    return MS_OK;
}
