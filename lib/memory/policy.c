#include "memory/policy.h"

#include "memory/pool.h"

static bool evictable(const ms_block *block, const ms_memory_request *request) {
    if (!block->device_buffer || block->pins > 0)
        return false;
    return !request || (block->user != request->user && block->last_use < request->spare_since);
}

int64_t ms_memory_room(const ms_memory *memory, const ms_memory_request *request,
                       int64_t enough_bytes) {
    int64_t room = memory->budget_bytes - memory->used_bytes - (request ? request->leave_bytes : 0);
    if (request && request->spare_since == 0)
        return room;
    for (const ms_block *block = memory->lru[MS_LRU_DEVICE].oldest; block && room < enough_bytes;
         block = block->lru_nodes[MS_LRU_DEVICE].newer)
        if (evictable(block, request))
            room += block->device_buffer->bytes;
    return room;
}

/* Whether `a` goes before `b`. Ties go to the least recently used. */
static bool goes_first(ms_eviction_policy policy, const ms_block *a, const ms_block *b,
                       int64_t short_bytes) {
    const int64_t a_bytes = a->device_buffer->bytes, b_bytes = b->device_buffer->bytes;
    if (policy == MS_EVICT_MRU)
        return a->last_use > b->last_use;
    if (policy == MS_EVICT_LFU && a->uses != b->uses)
        return a->uses < b->uses;
    if (policy == MS_EVICT_FEWEST_EVICTIONS && a_bytes != b_bytes)
        return ms_min(a_bytes, b_bytes) >= short_bytes ? a_bytes < b_bytes : a_bytes > b_bytes;
    return a->last_use < b->last_use;
}

ms_block *ms_choose_victim(const ms_memory *memory, const ms_memory_request *request,
                           int64_t short_bytes) {
    ms_block *victim = NULL;
    for (ms_block *block = memory->lru[MS_LRU_DEVICE].oldest; block;
         block = block->lru_nodes[MS_LRU_DEVICE].newer)
        if (evictable(block, request) &&
            (!victim || goes_first(memory->policy, block, victim, short_bytes)))
            victim = block;
    return victim;
}
