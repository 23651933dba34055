#include "memory/residency.h"

#include "base/error.h"
#include "memory/host.h"
#include "memory/lru.h"
#include "memory/pool.h"

static void report_demand(ms_memory *memory) {
    ms_recorder_demand(memory->recorder, memory->used_bytes + memory->evicted_bytes);
}

void ms_block_set_wanted(ms_memory *memory, ms_block *block, bool wanted) {
    if (block->wanted == wanted)
        return;
    block->wanted = wanted;
    memory->evicted_bytes += (wanted ? 1 : -1) * ms_shape_bytes(&block->shape);
    report_demand(memory);
}

ms_status ms_memory_refuse(const ms_memory *memory, int64_t bytes, ms_error *error) {
    if (!error) /* reading ahead is often refused, and the message takes a look at every block */
        return MS_ERROR_MEMORY;
    if (ms_memory_is_shared(memory))
        return ms_fail(error, MS_ERROR_MEMORY,
                       "out of host memory: asked for %s in one piece; the host budget is %s",
                       ms_bytes(bytes).text, ms_bytes(memory->host_budget_bytes).text);
    return ms_fail(error, MS_ERROR_MEMORY,
                   "out of device memory: asked for %s; the budget is %s, of which %s is pinned",
                   ms_bytes(bytes).text, ms_bytes(memory->budget_bytes).text,
                   ms_bytes(memory->budget_bytes - ms_memory_available(memory, NULL)).text);
}

ms_status ms_memory_allocate(ms_memory *memory, int64_t bytes, const ms_memory_request *request,
                             ms_device_buffer **buffer, ms_error *error) {
    const int64_t needed = ms_device_buffer_bytes(bytes);
    const int64_t limit = memory->budget_bytes - (request ? request->leave_bytes : 0);
    if (needed > ms_memory_room(memory, request, needed))
        return ms_memory_refuse(memory, bytes, error);
    for (;;) {
        const int64_t short_bytes = memory->used_bytes + needed - limit;
        if (short_bytes <= 0 && (*buffer = ms_pool_take(memory, needed)))
            break;
        /* Within the budget, yet refused: someone else has taken the memory. */
        const bool under_pressure = short_bytes <= 0;
        ms_block *victim = ms_choose_victim(memory, request, under_pressure ? needed : short_bytes);
        if (!victim) {
            MS_TRY(ms_memory_wait(memory, error)); /* a device that has failed refuses too */
            (void)ms_memory_refuse(memory, bytes, error);
            ms_error_prefix(error, "another user of the device has taken its memory, so it is ");
            return MS_ERROR_MEMORY;
        }
        MS_TRY(ms_block_evict(
            memory, victim, under_pressure ? MS_EVENT_EVICTION_PRESSURE : MS_EVENT_EVICTION_BUDGET,
            error));
    }
    report_demand(memory);
    return MS_OK;
}

static ms_status copy_on_stream(ms_memory *memory, const ms_block_shape *shape,
                                const ms_block_view *to, const ms_block_view *from,
                                ms_direction direction, ms_stream_role role, ms_error *error) {
    ms_copy copies[MS_MOST_BLOCK_ARRAYS];
    const int count = ms_layouts[shape->layout]->copies(shape, to, from, copies);
    ms_status status = MS_OK;
    for (int k = 0; k < count && status == MS_OK; k++) {
        copies[k].direction = direction;
        copies[k].role = role;
        status = ms_memory_copy(memory, &copies[k], error);
    }
    /* After a failure, no earlier copy may outlive the memory that the caller now frees. */
    if (status != MS_OK)
        (void)ms_memory_wait(memory, NULL);
    else if (direction == MS_COPY_FROM_DEVICE)
        status = ms_memory_wait(memory, error);
    return status;
}

ms_status ms_memory_copy_block(ms_memory *memory, const ms_block_shape *shape,
                               const ms_block_view *to, const ms_block_view *from,
                               ms_direction direction, ms_error *error) {
    return copy_on_stream(memory, shape, to, from, direction, MS_STREAM_WORK, error);
}

static ms_status fill_device_buffer(ms_memory *memory, ms_block *block, ms_stream_role role,
                                    ms_error *error) {
    ms_device *device = memory->device;
    if (role == MS_STREAM_COPY) /* the buffer's last user is on the work stream */
        MS_TRY(device->backend->join(device, MS_STREAM_COPY, error));
    const ms_block_view to = ms_block_device_view(block), from = ms_block_host_view(block);
    return copy_on_stream(memory, &block->shape, &to, &from, MS_COPY_TO_DEVICE, role, error);
}

ms_status ms_block_upload(ms_memory *memory, ms_block *block, const ms_memory_request *request,
                          ms_stream_role role, ms_error *error) {
    const int64_t bytes = ms_shape_bytes(&block->shape);
    ms_block_set_wanted(memory, block, false);
    block->pins++; /* making room must not drop its host copy */
    ms_status status = ms_memory_allocate(memory, bytes, request, &block->device_buffer, error);
    block->pins--;
    ms_lru_update(memory, block);
    if (status == MS_OK)
        status = fill_device_buffer(memory, block, role, error);
    if (status != MS_OK) {
        ms_block_drop_device(memory, block);
        ms_block_set_wanted(memory, block, true);
        return status;
    }
    ms_recorder_block_uploaded(memory->recorder, bytes, block->was_uploaded);
    block->on_device = block->was_uploaded = true;
    block->arriving = role == MS_STREAM_COPY;
    return MS_OK;
}

static ms_status await_arrival(ms_memory *memory, ms_block *block, ms_error *error) {
    if (block->arriving)
        MS_TRY(memory->device->backend->join(memory->device, MS_STREAM_WORK, error));
    block->arriving = false;
    return MS_OK;
}

ms_status ms_block_use(ms_memory *memory, ms_block *block, const void *user, ms_error *error) {
    block->user = user;
    ms_lru_touch(memory, block);
    block->uses++;
    return await_arrival(memory, block, error);
}

ms_status ms_block_write_back(ms_memory *memory, ms_block *block, ms_error *error) {
    if (block->on_host)
        return MS_OK;
    MS_TRY(await_arrival(memory, block, error));
    if (block->kind == MS_BLOCK_OWNED)
        MS_TRY(ms_block_allocate_host(memory, block, error));
    const ms_block_view to = ms_block_host_view(block), from = ms_block_device_view(block);
    MS_TRY(ms_memory_copy_block(memory, &block->shape, &to, &from, MS_COPY_FROM_DEVICE, error));
    block->on_host = true;
    return MS_OK;
}

ms_status ms_block_evict(ms_memory *memory, ms_block *block, ms_event_kind cause, ms_error *error) {
    const ms_span span = ms_span_on_host();
    /* One that is about to be used again is worth keeping, but need not be. */
    const bool kept = !block->in_source || block->host_pins > 0 ||
                      (block->windows > 0 && ms_host_can_load(memory, ms_block_host_bytes(block)));
    const ms_status status = kept ? ms_block_write_back(memory, block, error) : MS_OK;
    if (status != MS_OK && !block->in_source) {
        ms_recorder_cancel(memory->recorder, span);
        return status;
    }
    if (!block->on_host)
        ms_block_drop_host(memory, block);
    ms_block_drop_device(memory, block);
    ms_block_set_wanted(memory, block, cause != MS_EVENT_EVICTION_REQUEST);
    ms_recorder_event(memory->recorder, span, cause, ms_shape_bytes(&block->shape));
    return MS_OK;
}

void ms_block_drop_device(ms_memory *memory, ms_block *block) {
    (void)await_arrival(memory, block, NULL); /* the buffer's next user is on the work stream */
    ms_pool_release(memory, block->device_buffer);
    block->device_buffer = NULL;
    block->on_device = block->prefetched = block->passing = false;
    ms_lru_update(memory, block);
}

void ms_block_unload(ms_memory *memory, ms_block *block) {
    ms_block_drop_device(memory, block);
    ms_block_set_wanted(memory, block, false);
    ms_block_drop_host(memory, block);
}

void ms_block_mark_written(ms_memory *memory, ms_block *block) {
    block->in_source = block->passing = false;
    ms_lru_update(memory, block);
    if (block->on_device)
        block->on_host = false;
}

ms_status ms_memory_set_budget(ms_memory *memory, int64_t bytes, ms_error *error) {
    const int64_t held_bytes = memory->budget_bytes - ms_memory_available(memory, NULL);
    if (held_bytes > bytes)
        return ms_fail(error, MS_ERROR_MEMORY, "%s are pinned or leased, which is more than %s",
                       ms_bytes(held_bytes).text, ms_bytes(bytes).text);
    while (memory->used_bytes > bytes)
        MS_TRY(ms_block_evict(memory, ms_choose_victim(memory, NULL, memory->used_bytes - bytes),
                              MS_EVENT_EVICTION_BUDGET, error));
    ms_pool_shrink(memory, bytes - memory->used_bytes);
    MS_TRY(ms_memory_wait(memory, error));
    memory->budget_bytes = bytes;
    memory->headroom = MS_NO_HEADROOM;
    ms_recorder_budget(memory->recorder, bytes);
    return MS_OK;
}
