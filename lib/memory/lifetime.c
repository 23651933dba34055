#include "memory/lifetime.h"

#include "memory/headroom.h"
#include "memory/host.h"
#include "memory/lru.h"
#include "memory/pool.h"
#include "memory/residency.h"

#include <stdlib.h>

/* Every allocation searches the pool, so it stays short. */
enum { MOST_POOLED_BUFFERS = 128 };

/* A window of small blocks leaves its buffers to the next. They have few sizes, so a search among
 * them ends early. */
enum { MOST_POOLED_WHILE_READING = 2048 };

ms_status ms_block_create(ms_memory *memory, const ms_block_shape *shape, ms_block **block,
                          ms_error *error) {
    ms_block *created = malloc(sizeof *created);
    if (!created)
        return ms_fail_no_memory(error);
    *created = (ms_block){
        .shape = *shape, .owners = 1, .last_use = ++memory->clock, .next = memory->blocks};
    if (memory->blocks)
        memory->blocks->previous = created;
    memory->blocks = created;
    *block = created;
    return MS_OK;
}

ms_status ms_block_create_on_host(ms_memory *memory, const ms_block_shape *shape, ms_block **block,
                                  ms_error *error) {
    ms_block *created = NULL;
    MS_TRY(ms_block_create(memory, shape, &created, error));
    const ms_status status = ms_block_allocate_host(memory, created, error);
    if (status != MS_OK) {
        ms_block_release(memory, created);
        return status;
    }
    created->on_host = true;
    *block = created;
    return MS_OK;
}

ms_status ms_block_create_on_device(ms_memory *memory, const ms_block_shape *shape,
                                    ms_block **block, ms_error *error) {
    if (ms_memory_is_shared(memory))
        return ms_block_create_on_host(memory, shape, block, error);
    ms_device_buffer *buffer = NULL;
    MS_TRY(ms_memory_allocate(memory, ms_shape_bytes(shape), NULL, &buffer, error));
    const ms_status status = ms_block_create(memory, shape, block, error);
    if (status != MS_OK) {
        ms_pool_release(memory, buffer);
        return status;
    }
    (*block)->device_buffer = buffer;
    (*block)->on_device = true;
    ms_lru_update(memory, *block);
    return MS_OK;
}

ms_status ms_block_create_accessible(ms_memory *memory, const ms_block_shape *shape,
                                     ms_block **block, ms_error *error) {
    ms_status status = ms_block_create_on_device(memory, shape, block, error);
    if (status != MS_ERROR_MEMORY)
        return status;
    ms_block *created = NULL;
    MS_TRY(ms_block_create_on_host(memory, shape, &created, error));
    status = ms_block_page_lock(memory, created, error);
    if (status == MS_OK)
        *block = created;
    else
        ms_block_release(memory, created);
    return status;
}

void ms_external_owner_retire(ms_memory *memory, ms_external_owner *external_owner) {
    external_owner->next = memory->retired;
    memory->retired = external_owner;
}

void ms_external_owners_release(ms_external_owner *owners) {
    while (owners) {
        ms_external_owner *external_owner = owners;
        owners = external_owner->next;
        if (external_owner->release)
            external_owner->release(external_owner->state);
        free(external_owner);
    }
}

static void leave_external_owner(ms_memory *memory, const ms_block *block) {
    ms_external_owner *external_owner = block->external_owner;
    if (!external_owner || --external_owner->blocks > 0)
        return;
    if (external_owner->release && block->kind != MS_BLOCK_OWNED)
        (void)ms_memory_wait(memory, NULL);
    (void)pthread_mutex_destroy(&external_owner->reading);
    ms_external_owner_retire(memory, external_owner);
}

static void end(ms_memory *memory, ms_block *block) {
    ms_block_unload(memory, block);
    leave_external_owner(memory, block);
    if (block->next)
        block->next->previous = block->previous;
    *(block->previous ? &block->previous->next : &memory->blocks) = block->next;
    free(block);
}

static bool is_unused(const ms_block *block) {
    return block->owners == 0 && block->pins == 0;
}

static void end_if_unused(ms_memory *memory, ms_block *block) {
    ms_block *copy = block->packed_copy;
    memory->has_orphans |= is_unused(block) && memory->capturing;
    if (!is_unused(block) || memory->capturing)
        return;
    end(memory, block);
    if (copy && --copy->owners == 0 && is_unused(copy))
        end(memory, copy);
}

void ms_block_release(ms_memory *memory, ms_block *block) {
    if (!block)
        return;
    block->owners--;
    end_if_unused(memory, block);
}

void ms_block_unpin(ms_memory *memory, ms_block *block) {
    if (--block->pins == 0 && block->kind == MS_BLOCK_BORROWED_HOST && !block->prefetched)
        ms_block_drop_device(memory, block); /* its owner may change the original */
    if (block->pins == 0 && block->passing && block->host_pins == 0 && block->windows == 0)
        (void)ms_block_evict(memory, block, MS_EVENT_EVICTION_BUDGET, NULL);
    end_if_unused(memory, block);
}

/* A packed copy is newer than its block, so it has been passed when it ends with that. */
void ms_blocks_reap(ms_memory *memory) {
    memory->has_orphans = false;
    for (ms_block *block = memory->blocks, *next = NULL; block; block = next) {
        next = block->next;
        end_if_unused(memory, block);
    }
}

void ms_memory_collect(ms_memory *memory) {
    if (memory->capturing)
        return;
    if (memory->has_orphans)
        ms_blocks_reap(memory);
    ms_host_shrink_cache(memory, 0); /* reading ahead may have held more */
    /* The caller's allocator is a pool already, and has other customers. */
    ms_pool_trim(memory, memory->allocator.allocate ? 0
                         : memory->readers > 0      ? MOST_POOLED_WHILE_READING
                                                    : MOST_POOLED_BUFFERS);
    ms_headroom_give_back(memory);
}
