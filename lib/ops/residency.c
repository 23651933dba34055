/* Residency at the caller's request. */
#include "memory/residency.h"
#include "matrix/access/read_ahead.h"
#include "matrix/access/whole.h"
#include "memory/host.h"
#include "memory/lru.h"
#include "memory/pool.h"
#include "ops/transpose/by_column.h"

#include <matslice/memory.h>

typedef struct {
    const ms_matrix *matrix;
    ms_admission admission;
} prefetching;

static ms_status prefetch_slot(ms_call *call, const ms_slot *slot, void *state) {
    const prefetching *work = state;
    ms_block *block = slot->block;
    const ms_status status = ms_block_bring(call, block, &work->admission.request, MS_STREAM_COPY);
    if (status != MS_ERROR_STATE || ms_block_is_unread(block))
        MS_TRY(status);
    block->user = work->matrix;
    block->prefetched = block->on_device;
    /* So that a later block does not push it out. */
    return ms_memory_is_shared(call->memory) ? ms_scope_pin(&call->scope, block, call->error)
                                             : MS_OK;
}

/* Unlike a slice it may evict the matrix's own blocks, since the caller knows what comes next. */
static ms_status prefetch(ms_call *call, ms_matrix *matrix, const ms_selector *selector) {
    ms_memory *memory = call->memory;
    MS_TRY(ms_matrix_turn(call, matrix));
    prefetching work = {
        matrix,
        {.request = {.user = call,
                     .spare_since = memory->clock + 1,
                     .leave_bytes = memory->budget_bytes - ms_memory_copy_limit(memory)}}};
    ms_resolved_selector rows;
    ms_rows_per_block per_block = {0};
    MS_TRY(ms_selector_resolve_on_host(call, selector, matrix->rows, "row", &rows));
    if (rows.count > 0)
        MS_TRY(ms_count_rows_per_block(call, matrix, &rows, &per_block));
    for (int64_t k = 0; k < per_block.slot_count; k++) {
        ms_block *block = matrix->slots[per_block.first_slot + k].block;
        if (per_block.rows[k] > 0) {
            per_block.rows[k] = block->shape.rows;
            ms_lru_touch(memory, block);
        }
    }
    const ms_status status =
        ms_for_each_slot(call, matrix, &per_block,
                         ms_admit_if_all_fits(call, matrix, &work.admission), prefetch_slot, &work);
    return status == MS_ERROR_MEMORY ? MS_OK : status;
}

static ms_status pin(ms_call *call, ms_matrix *matrix) {
    MS_TRY(ms_matrix_turn(call, matrix));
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
        if (ms_block_at_hand(matrix->slots[k].block)->pins > 0)
            return ms_fail(call->error, MS_ERROR_STATE,
                           "the matrix is pinned, leased or held by a plan: end that first");
    for (int64_t k = 0; k < matrix->slot_count; k++)
        for (ms_block *block = matrix->slots[k].block; block; block = block->packed_copy)
            if (block->device_buffer && block->pins == 0)
                MS_TRY(ms_block_evict(call->memory, block, MS_EVENT_EVICTION_REQUEST, call->error));
    return MS_OK;
}

ms_status ms_matrix_prefetch(ms_matrix *matrix, const ms_selector *rows, ms_error *error) {
    MS_REQUIRE(matrix, error);
    const ms_selector all = ms_select_all();
    ms_call call;
    MS_TRY(ms_call_begin_reading(&call, matrix, "prefetch", error));
    return ms_call_end(&call, prefetch(&call, matrix, rows ? rows : &all));
}

ms_status ms_matrix_pin(ms_matrix *matrix, ms_error *error) {
    MS_REQUIRE(matrix, error);
    ms_call call;
    MS_TRY(ms_call_begin_reading(&call, matrix, NULL, error));
    return ms_call_end(&call, pin(&call, matrix));
}

ms_status ms_matrix_unpin(ms_matrix *matrix, ms_error *error) {
    MS_REQUIRE(matrix, error);
    ms_call call;
    MS_TRY(ms_call_begin_reading(&call, matrix, NULL, error));
    return ms_call_end(&call, unpin(&call, matrix));
}

ms_status ms_matrix_evict(ms_matrix *matrix, ms_error *error) {
    MS_REQUIRE(matrix, error);
    ms_call call;
    MS_TRY(ms_call_begin_reading(&call, matrix, NULL, error));
    return ms_call_end(&call, evict(&call, matrix));
}
