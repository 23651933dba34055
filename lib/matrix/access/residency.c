#include "matrix/access/residency.h"

#include "matrix/access/host_rows.h"
#include "matrix/access/rows_per_block.h"
#include "memory/host.h"
#include "memory/lru.h"
#include "memory/pool.h"
#include "memory/residency.h"

#include <matslice/memory.h>

static ms_status upload(ms_call *call, ms_block *block, const ms_memory_request *request,
                        ms_stream_role role) {
    MS_TRY(ms_block_load(call, block));
    if (block->on_device || ms_memory_is_shared(call->memory))
        return MS_OK;
    if (block->pins > 0 && block->host_mapping)
        return ms_fail(call->error, MS_ERROR_STATE,
                       "a plan is using part of the matrix in host memory: destroy that first");
    /* Locking pages costs more than one pageable copy, so it is for blocks that come back. */
    if (role == MS_STREAM_COPY && block->was_uploaded && block->kind == MS_BLOCK_OWNED)
        (void)ms_block_page_lock(call->memory, block, NULL);
    return ms_block_upload(call->memory, block, request, role, call->error);
}

ms_status ms_matrix_make_resident(ms_call *call, ms_matrix *matrix) {
    ms_memory *memory = call->memory;
    int64_t missing_bytes = 0;
    for (int64_t k = 0; k < matrix->slot_count; k++) {
        ms_block *block = matrix->slots[k].block;
        if (block->on_device)
            MS_TRY(ms_scope_pin(&call->scope, block, call->error));
        else
            missing_bytes += ms_device_buffer_bytes(ms_shape_bytes(&block->shape));
    }
    if (!ms_memory_is_shared(memory) && missing_bytes > ms_memory_available(memory, NULL))
        return ms_memory_refuse(memory, missing_bytes, call->error);
    for (int64_t k = 0; k < matrix->slot_count; k++) {
        ms_block *block = matrix->slots[k].block;
        MS_TRY(upload(call, block, NULL, MS_STREAM_WORK));
        MS_TRY(ms_scope_pin(&call->scope, block, call->error));
        MS_TRY(ms_block_use(memory, block, matrix, call->error));
    }
    return MS_OK;
}

/* Unlike a slice it may evict the matrix's own blocks, since the caller knows what comes next. */
static ms_status prefetch(ms_call *call, ms_matrix *matrix, const ms_selector *selector) {
    ms_memory *memory = call->memory;
    const ms_memory_request request = {.user = call,
                                       .spare_since = memory->clock + 1,
                                       .leave_bytes =
                                           memory->budget_bytes - ms_memory_copy_limit(memory)};
    ms_resolved_selector rows;
    ms_rows_per_block per_block = {0};
    MS_TRY(ms_selector_resolve_on_host(call, selector, matrix->rows, "row", &rows));
    if (rows.count > 0)
        MS_TRY(ms_count_rows_per_block(call, matrix, &rows, &per_block));
    for (int64_t k = 0; k < per_block.slot_count; k++)
        if (per_block.rows[k] > 0)
            ms_lru_touch(memory, matrix->slots[per_block.first_slot + k].block);
    for (int64_t k = 0; k < per_block.slot_count; k++) {
        ms_block *block = matrix->slots[per_block.first_slot + k].block;
        if (per_block.rows[k] == 0)
            continue;
        const ms_status status = upload(call, block, &request, MS_STREAM_COPY);
        if (status == MS_ERROR_MEMORY)
            break;
        if (status != MS_ERROR_STATE)
            MS_TRY(status);
        block->user = matrix;
        block->prefetched = block->on_device;
        if (ms_memory_is_shared(memory)) /* so that a later block does not push it out */
            MS_TRY(ms_scope_pin(&call->scope, block, call->error));
    }
    return MS_OK;
}

static ms_status pin(ms_call *call, ms_matrix *matrix) {
    MS_TRY(ms_matrix_make_resident(call, matrix));
    if (matrix->pin_count++ == 0)
        for (int64_t k = 0; k < matrix->slot_count; k++)
            matrix->slots[k].block->pins++;
    return MS_OK;
}

static ms_status unpin(ms_call *call, ms_matrix *matrix) {
    if (matrix->pin_count == 0)
        return ms_fail(call->error, MS_ERROR_STATE, "the matrix is not pinned");
    if (--matrix->pin_count == 0)
        for (int64_t k = 0; k < matrix->slot_count; k++)
            ms_block_unpin(call->memory, matrix->slots[k].block);
    return MS_OK;
}

static ms_status evict(ms_call *call, ms_matrix *matrix) {
    for (int64_t k = 0; k < matrix->slot_count; k++)
        if (matrix->slots[k].block->pins > 0)
            return ms_fail(call->error, MS_ERROR_STATE,
                           "the matrix is pinned, leased or held by a plan: end that first");
    for (int64_t k = 0; k < matrix->slot_count; k++)
        if (matrix->slots[k].block->device_buffer)
            MS_TRY(ms_block_evict(call->memory, matrix->slots[k].block, MS_EVENT_EVICTION_REQUEST,
                                  call->error));
    return MS_OK;
}

ms_status ms_matrix_prefetch(ms_matrix *matrix, const ms_selector *rows, ms_error *error) {
    MS_REQUIRE(matrix, error);
    const ms_selector all = ms_select_all();
    ms_call call;
    MS_TRY(ms_call_begin(&call, matrix->context, "prefetch", error));
    return ms_call_end(&call, prefetch(&call, matrix, rows ? rows : &all));
}

ms_status ms_matrix_pin(ms_matrix *matrix, ms_error *error) {
    MS_REQUIRE(matrix, error);
    ms_call call;
    MS_TRY(ms_call_begin(&call, matrix->context, NULL, error));
    return ms_call_end(&call, pin(&call, matrix));
}

ms_status ms_matrix_unpin(ms_matrix *matrix, ms_error *error) {
    MS_REQUIRE(matrix, error);
    ms_call call;
    MS_TRY(ms_call_begin(&call, matrix->context, NULL, error));
    return ms_call_end(&call, unpin(&call, matrix));
}

ms_status ms_matrix_evict(ms_matrix *matrix, ms_error *error) {
    MS_REQUIRE(matrix, error);
    ms_call call;
    MS_TRY(ms_call_begin(&call, matrix->context, NULL, error));
    return ms_call_end(&call, evict(&call, matrix));
}
