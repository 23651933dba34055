#include "memory/sources/staging.h"

#include "memory/host.h"
#include "memory/lifetime.h"
#include "memory/lru.h"

static bool create(ms_memory *memory, int64_t bytes, ms_block **buffer) {
    const ms_block_shape shape = ms_dense_shape(1, bytes, MS_U8);
    if (ms_block_create(memory, &shape, buffer, NULL) != MS_OK)
        return false;
    (*buffer)->in_source = true;
    return true;
}

static bool give_memory(ms_memory *memory, ms_block *buffer) {
    if (ms_block_allocate_host(memory, buffer, NULL) == MS_OK &&
        ms_block_page_lock(memory, buffer, NULL) == MS_OK)
        return true;
    ms_block_drop_host(memory, buffer);
    return false;
}

static void free_if_idle(ms_memory *memory, ms_block **buffer) {
    if (*buffer && (*buffer)->pins == 0) {
        ms_block_release(memory, *buffer);
        *buffer = NULL;
    }
}

/* One that still has its memory if possible, and else one without; or NULL. */
static ms_block *find_idle(ms_memory *memory) {
    const int64_t most =
        ms_min(MS_MOST_STAGING_BUFFERS, memory->host_budget_bytes / 4 / memory->staging_bytes);
    ms_block **found = NULL;
    for (ms_block **place = memory->staging; place < memory->staging + most; place++) {
        if (*place && (*place)->pins > 0)
            continue;
        if (*place && (*place)->host_memory)
            return *place;
        found = found ? found : place;
    }
    return found && (*found || create(memory, memory->staging_bytes, found)) ? *found : NULL;
}

void *ms_staging_take(ms_memory *memory, const void *user) {
    ms_block *buffer = ms_host_can_load(memory, memory->staging_bytes) ? find_idle(memory) : NULL;
    if (!buffer || !give_memory(memory, buffer))
        return NULL;
    buffer->pins++;
    buffer->user = user;
    return buffer->host_memory;
}

/* The driver takes a small upload without waiting for the stream. A buffer gets a quarter more than
 * is asked for, since the next batch will be about as large. */
ms_block *ms_staging_for_rows(ms_memory *memory, int64_t bytes) {
    ms_block **buffer = &memory->row_staging;
    const int64_t ample_bytes = bytes + bytes / 4;
    if (ms_memory_is_shared(memory) || bytes < MS_MIB / 2 || ample_bytes > memory->cache_bytes ||
        (*buffer && (*buffer)->pins > 0))
        return NULL;
    if (*buffer && ms_shape_bytes(&(*buffer)->shape) < bytes)
        free_if_idle(memory, buffer);
    if (!(*buffer || create(memory, ample_bytes, buffer)) || !give_memory(memory, *buffer))
        return NULL;
    ms_lru_touch(memory, *buffer);
    return *buffer;
}

void ms_staging_give_back(ms_memory *memory, const void *user) {
    for (int k = 0; k < MS_MOST_STAGING_BUFFERS; k++) {
        ms_block *buffer = memory->staging[k];
        if (buffer && buffer->pins > 0 && buffer->user == user) {
            buffer->pins--;
            ms_lru_touch(memory, buffer);
        }
    }
}

void ms_staging_trim(ms_memory *memory) {
    for (int k = 0; k < MS_MOST_STAGING_BUFFERS; k++)
        free_if_idle(memory, &memory->staging[k]);
    free_if_idle(memory, &memory->row_staging);
}
