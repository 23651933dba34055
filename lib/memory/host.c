#include "memory/host.h"

#include "base/error.h"
#include "memory/lru.h"

/* Whether the blocks that windows of batches want are dropped too. */
typedef enum { SPARE_WINDOWS, TAKE_WINDOWS } urgency;

static bool droppable(const ms_block *block, urgency need) {
    return block->host_memory && block->host_pins == 0 &&
           (block->windows == 0 || need == TAKE_WINDOWS) &&
           (block->on_device || (block->in_source && block->pins == 0));
}

/* The next block of a list, from `block` on, that can be dropped. One that is on both lists
 * counts as cached. */
static ms_block *next_droppable(ms_lru_kind kind, ms_block *block, urgency need) {
    while (block && !(droppable(block, need) && block->in_source == (kind == MS_LRU_CACHE)))
        block = block->lru_nodes[kind].newer;
    return block;
}

static ms_block *oldest_droppable(const ms_memory *memory, ms_lru_kind kind, urgency need) {
    return next_droppable(kind, memory->lru[kind].oldest, need);
}

static int64_t count_room(const ms_memory *memory, int64_t enough_bytes, urgency need) {
    int64_t room = memory->host_budget_bytes - memory->host_bytes;
    for (ms_lru_kind kind = 0; kind < MS_LRU_LISTS && room < enough_bytes; kind++)
        for (ms_block *block = oldest_droppable(memory, kind, need); block && room < enough_bytes;
             block = next_droppable(kind, block->lru_nodes[kind].newer, need))
            room += ms_block_host_bytes(block);
    return room;
}

int64_t ms_host_room(const ms_memory *memory, int64_t enough_bytes) {
    return count_room(memory, enough_bytes, TAKE_WINDOWS);
}

bool ms_host_can_load(const ms_memory *memory, int64_t bytes) {
    const int64_t needed = bytes + ms_host_reserve(memory);
    return needed <= count_room(memory, needed, SPARE_WINDOWS);
}

ms_status ms_host_check_room(const ms_memory *memory, int64_t bytes, ms_error *error) {
    const int64_t room = ms_host_room(memory, bytes);
    if (bytes <= room)
        return MS_OK;
    return ms_fail(error, MS_ERROR_MEMORY,
                   "out of host memory: asked for %s; the host budget is %s, of which %s is in use",
                   ms_bytes(bytes).text, ms_bytes(memory->host_budget_bytes).text,
                   ms_bytes(memory->host_budget_bytes - room).text);
}

int64_t ms_host_cache_room(const ms_memory *memory) {
    const bool limited = memory->cache_bytes < memory->host_budget_bytes;
    return memory->cache_bytes - (limited ? memory->lru[MS_LRU_CACHE].bytes : 0);
}

static ms_block *least_recent_droppable(const ms_memory *memory, urgency need) {
    ms_block *cached = oldest_droppable(memory, MS_LRU_CACHE, need),
             *uploaded = oldest_droppable(memory, MS_LRU_DEVICE, need);
    return !uploaded || (cached && cached->last_use < uploaded->last_use) ? cached : uploaded;
}

static void make_room(ms_memory *memory, int64_t bytes, urgency need) {
    for (ms_block *victim = NULL; memory->host_bytes + bytes > memory->host_budget_bytes &&
                                  (victim = least_recent_droppable(memory, need));)
        ms_block_drop_host(memory, victim);
}

/* Blocks in use go to the back, a few at a time: one call may hold thousands, and looking at each
 * of them for each further block would take the square of that. */
void ms_host_shrink_cache(ms_memory *memory, int64_t bytes) {
    enum { MOST_PASSED_OVER = 64 };
    const ms_lru_list *cache = &memory->lru[MS_LRU_CACHE];
    for (int passed = 0;
         ms_host_cache_room(memory) < bytes && cache->oldest && passed < MOST_PASSED_OVER;) {
        if (droppable(cache->oldest, SPARE_WINDOWS)) {
            ms_block_drop_host(memory, cache->oldest);
        } else {
            ms_lru_rotate(memory, MS_LRU_CACHE);
            passed++;
        }
    }
}

void ms_host_trim(ms_memory *memory) {
    ms_spares_clear(&memory->spares);
}

ms_status ms_block_allocate_host(ms_memory *memory, ms_block *block, ms_error *error) {
    if (block->host_memory)
        return MS_OK;
    const int64_t bytes = ms_block_host_bytes(block);
    MS_TRY(ms_host_check_room(memory, bytes, error));
    make_room(memory, bytes, SPARE_WINDOWS);
    make_room(memory, bytes, TAKE_WINDOWS);
    if (block->in_source)
        ms_host_shrink_cache(memory, bytes);

    void *data = ms_spares_take(&memory->spares, bytes);
    if (!data)
        return ms_fail(error, MS_ERROR_MEMORY, "out of host memory: the system refused %s",
                       ms_bytes(bytes).text);
    block->host_memory = data;
    memory->host_bytes += bytes;
    ms_lru_update(memory, block);
    return MS_OK;
}

ms_status ms_block_page_lock(ms_memory *memory, ms_block *block, ms_error *error) {
    if (block->host_mapping || ms_memory_is_shared(memory))
        return MS_OK;
    ms_device *device = memory->device;
    const int64_t bytes = ms_block_host_bytes(block);
    const ms_span span = ms_span_on_host();
    block->host_mapping = device->backend->page_lock(device, block->host_memory, bytes);
    if (!block->host_mapping) {
        ms_recorder_cancel(memory->recorder, span);
        return ms_fail(error, MS_ERROR_MEMORY,
                       "%s do not fit the device budget of %s, and the system will not page-lock "
                       "them on the host",
                       ms_bytes(bytes).text, ms_bytes(memory->budget_bytes).text);
    }
    ms_recorder_event(memory->recorder, span, MS_EVENT_PAGE_LOCK, bytes);
    return MS_OK;
}

void ms_block_drop_host(ms_memory *memory, ms_block *block) {
    if (!block->host_memory)
        return;
    if (block->host_mapping) {
        (void)ms_memory_wait(memory, NULL);
        memory->device->backend->page_unlock(memory->device, block->host_memory);
    }
    ms_spares_give(&memory->spares, block->host_memory, ms_block_host_bytes(block));
    memory->host_bytes -= ms_block_host_bytes(block);
    block->host_memory = block->host_mapping = NULL;
    block->on_host = false;
    ms_lru_update(memory, block);
}
