#include "matrix/access/write.h"

#include "memory/residency.h"

ms_write ms_write_begin(const ms_call *call, ms_matrix *matrix) {
    matrix->version++;
    return (ms_write){.matrix = matrix, .admission = ms_admission_begin(call, matrix)};
}

ms_status ms_slot_check_replaceable(const ms_call *call, const ms_matrix *matrix, int64_t slot) {
    if (matrix->plans == 0 && matrix->slots[slot].block->writers == 0)
        return MS_OK;
    return ms_fail(call->error, MS_ERROR_STATE,
                   "this write would replace a block that a %s relies on: end that first",
                   matrix->plans > 0 ? "plan" : "writable lease");
}

/* Sets `block` to the slot's own if the matrix may change that, or else to a copy that the scope
 * keeps. */
static ms_status find_private(ms_call *call, const ms_matrix *matrix, int64_t slot,
                              ms_block **block) {
    ms_block *own = *block = matrix->slots[slot].block;
    if (own->kind == MS_BLOCK_OWNED ? own->owners == 1 : matrix->writes_through)
        return MS_OK;
    MS_TRY(ms_slot_check_replaceable(call, matrix, slot));
    const int64_t mark = ms_call_mark(call);
    MS_TRY(ms_block_clone(call, own, block));
    (*block)->owners++; /* while the original is let go */
    ms_scope_unwind(&call->scope, mark);
    return ms_scope_keep(&call->scope, *block, call->error);
}

static ms_status note_opened(ms_call *call, ms_write *write, int64_t slot, ms_block *block) {
    ms_opened_slot *opened = NULL;
    MS_TRY(ms_scope_host(&call->scope, 1, sizeof *opened, &opened, call->error));
    *opened = (ms_opened_slot){slot, block, write->opened};
    write->opened = opened;
    return MS_OK;
}

static void take_copies(const ms_write *write) {
    for (const ms_opened_slot *next = write->opened; next; next = next->next)
        if (next->block != write->matrix->slots[next->slot].block)
            ms_matrix_replace(write->matrix, next->slot, next->block);
}

ms_status ms_matrix_make_private(ms_call *call, ms_matrix *matrix) {
    const int64_t mark = ms_call_mark(call);
    ms_write write = {.matrix = matrix};
    for (int64_t slot = 0; slot < matrix->slot_count; slot++) {
        ms_block *block = NULL;
        MS_TRY(find_private(call, matrix, slot, &block));
        if (block != matrix->slots[slot].block)
            MS_TRY(note_opened(call, &write, slot, block));
    }
    take_copies(&write);
    ms_scope_unwind(&call->scope, mark);
    return MS_OK;
}

bool ms_block_is_mirrored(const ms_call *call, const ms_block *block) {
    return block->kind == MS_BLOCK_BORROWED_HOST && !ms_memory_is_shared(call->memory);
}

static ms_status open_mirror(ms_call *call, ms_write *write, ms_block *home, ms_block **block) {
    if (call->next_step)
        return ms_fail(call->error, MS_ERROR_UNSUPPORTED,
                       "a plan cannot write to borrowed host memory: copy the matrix first");
    ms_mirror *mirror = NULL;
    MS_TRY(ms_scope_host(&call->scope, 1, sizeof *mirror, &mirror, call->error));
    MS_TRY(ms_block_clone(call, home, block));
    *mirror = (ms_mirror){home, *block, write->mirrors};
    write->mirrors = mirror;
    return MS_OK;
}

ms_status ms_write_open(ms_call *call, ms_write *write, int64_t slot, ms_block **block) {
    ms_block *own = NULL;
    MS_TRY(find_private(call, write->matrix, slot, &own));
    if (ms_block_is_mirrored(call, own))
        return open_mirror(call, write, own, block);
    MS_TRY(ms_block_acquire_whole(call, &write->admission, own, block));
    if (*block != own) /* it could not be page-locked, so the copy takes its place */
        MS_TRY(ms_slot_check_replaceable(call, write->matrix, slot));
    MS_TRY(note_opened(call, write, slot, *block));
    return ms_scope_pin_to_write(&call->scope, *block, call->error);
}

void ms_write_commit(ms_call *call, const ms_write *write) {
    take_copies(write);
    for (const ms_opened_slot *next = write->opened; next; next = next->next)
        ms_block_mark_written(call->memory, next->block);
}

/* All that can fail comes before the first of the caller's bytes changes. */
ms_status ms_write_finish(ms_call *call, const ms_write *write) {
    ms_memory *memory = call->memory;
    if (!write->mirrors)
        return MS_OK;
    void *arrived = NULL;
    int64_t bytes = 0;
    for (const ms_mirror *mirror = write->mirrors; mirror; mirror = mirror->next)
        bytes += ms_shape_bytes(&mirror->copy->shape);
    MS_TRY(ms_scope_host(&call->scope, bytes, 1, &arrived, call->error));
    char *next = arrived;
    for (const ms_mirror *mirror = write->mirrors; mirror; mirror = mirror->next) {
        const int64_t size = ms_shape_bytes(&mirror->copy->shape);
        MS_TRY(ms_memory_copy_bytes(memory, next, ms_block_device_view(mirror->copy).values, size,
                                    MS_COPY_FROM_DEVICE, call->error));
        next += size;
    }
    next = arrived;
    for (const ms_mirror *mirror = write->mirrors; mirror; mirror = mirror->next) {
        ms_block *home = mirror->home;
        const ms_block_view from = ms_shape_view(&home->shape, next);
        ms_host_copy_block(&home->shape, &home->borrowed, &from);
        next += ms_shape_bytes(&home->shape);
        if (!home->on_device)
            continue;
        /* Its copy on the device follows, or goes if it cannot. */
        const ms_block_view fresh = ms_block_device_view(mirror->copy);
        const ms_block_view stale = ms_block_device_view(home);
        if (ms_memory_copy_block(memory, &home->shape, &stale, &fresh, MS_COPY_ON_DEVICE, NULL) !=
            MS_OK)
            ms_block_drop_device(memory, home);
    }
    return MS_OK;
}
