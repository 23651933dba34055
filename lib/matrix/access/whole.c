#include "matrix/access/whole.h"

#include "matrix/access/host_rows.h"
#include "matrix/access/read_ahead.h"
#include "memory/host.h"
#include "memory/pool.h"
#include "memory/residency.h"

ms_status ms_block_bring(ms_call *call, ms_block *block, const ms_memory_request *request,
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

const ms_admission *ms_admit_if_all_fits(const ms_call *call, const ms_matrix *matrix,
                                         const ms_admission *admission) {
    return matrix->bytes <= ms_memory_copy_limit(call->memory) ? admission : NULL;
}

static ms_status make_slot_resident(ms_call *call, const ms_slot *slot, void *matrix) {
    MS_TRY(ms_block_bring(call, slot->block, NULL, MS_STREAM_WORK));
    MS_TRY(ms_scope_pin(&call->scope, slot->block, call->error));
    return ms_block_use(call->memory, slot->block, matrix, call->error);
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
    if (!ms_memory_is_shared(memory) && missing_bytes > ms_memory_room(memory, NULL, missing_bytes))
        return ms_memory_refuse(memory, missing_bytes, call->error);
    const ms_admission admission = {.request = {.user = matrix, .spare_since = UINT64_MAX}};
    return ms_for_each_slot(call, matrix, NULL, ms_admit_if_all_fits(call, matrix, &admission),
                            make_slot_resident, matrix);
}

typedef struct {
    ms_admission admission;
    ms_block_view *blocks;
    int64_t count;
} acquisition;

static ms_status acquire_slot(ms_call *call, const ms_slot *slot, void *state) {
    acquisition *work = state;
    ms_block *usable = NULL;
    MS_TRY(ms_block_acquire_whole(call, &work->admission, slot->block, &usable));
    work->blocks[work->count++] = ms_view_at(usable, slot->first_row);
    return MS_OK;
}

ms_status ms_matrix_acquire(ms_call *call, ms_matrix *matrix, ms_matrix_view *view) {
    acquisition work = {.admission = ms_admission_begin(call, matrix)};
    MS_TRY(ms_scope_host(&call->scope, matrix->slot_count, sizeof *work.blocks, &work.blocks,
                         call->error));
    MS_TRY(ms_for_each_slot(call, matrix, NULL, &work.admission, acquire_slot, &work));
    return ms_view_assemble(call, matrix, work.blocks, work.count, view);
}
