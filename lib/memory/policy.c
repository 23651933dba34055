#include "memory/policy.h"

#include "memory/pool.h"

static bool evictable(const ms_block *block, const ms_claim *claim) {
    if (!block->device_buffer || block->pins > 0)
        return false;
    return !claim || (block->user != claim->user && block->last_use < claim->spare_since);
}

int64_t ms_claim_room(const ms_memory *memory, const ms_claim *claim) {
    int64_t room = memory->budget_bytes - memory->used_bytes - (claim ? claim->leave_bytes : 0);
    for (const ms_block *block = memory->rosters[MS_UPLOADED].oldest; block;
         block = block->places[MS_UPLOADED].newer)
        if (evictable(block, claim))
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

ms_block *ms_choose_victim(const ms_memory *memory, const ms_claim *claim, int64_t short_bytes) {
    ms_block *victim = NULL;
    for (ms_block *block = memory->rosters[MS_UPLOADED].oldest; block;
         block = block->places[MS_UPLOADED].newer)
        if (evictable(block, claim) &&
            (!victim || goes_first(memory->policy, block, victim, short_bytes)))
            victim = block;
    return victim;
}
