#include "memory/host.h"

#include "base/error.h"
#include "base/pages.h"

#include <stdlib.h>
#include <unistd.h>

/* Whole pages, since two allocations that share a page cannot both be locked. */
static int64_t allocation_bytes(const ms_block *block) {
    return ms_round_up(ms_max(ms_shape_bytes(&block->shape), 1), sysconf(_SC_PAGESIZE));
}

static bool droppable(const ms_block *block) {
    return block->host_memory && block->keepers == 0 &&
           (block->on_device || (block->in_source && block->pins == 0));
}

int64_t ms_host_room(const ms_memory *memory) {
    int64_t room = memory->host_budget_bytes - memory->host_bytes;
    for (const ms_block *block = memory->blocks; block; block = block->next)
        if (droppable(block))
            room += allocation_bytes(block);
    return room;
}

ms_status ms_host_check_room(const ms_memory *memory, int64_t bytes, ms_error *error) {
    if (memory->host_bytes + bytes <= memory->host_budget_bytes)
        return MS_OK;
    const int64_t room = ms_host_room(memory);
    if (bytes <= room)
        return MS_OK;
    return ms_fail(error, MS_ERROR_MEMORY,
                   "out of host memory: asked for %s; the host budget is %s, of which %s is in use",
                   ms_bytes(bytes).text, ms_bytes(memory->host_budget_bytes).text,
                   ms_bytes(memory->host_budget_bytes - room).text);
}

static bool cached(const ms_block *block) {
    return droppable(block) && block->in_source;
}

int64_t ms_host_cache_room(const ms_memory *memory) {
    int64_t room = memory->cache_bytes;
    for (const ms_block *block = memory->blocks;
         block && memory->cache_bytes < memory->host_budget_bytes; block = block->next)
        if (block->host_memory && block->in_source)
            room -= allocation_bytes(block);
    return room;
}

/* Returns whether there was such a block. */
static bool drop_least_recent(ms_memory *memory, bool (*eligible)(const ms_block *)) {
    ms_block *victim = NULL;
    for (ms_block *block = memory->blocks; block; block = block->next)
        if (eligible(block) && (!victim || block->last_use < victim->last_use))
            victim = block;
    if (victim)
        ms_block_drop_host(memory, victim);
    return victim != NULL;
}

/* Large blocks are mapped, since malloc would keep what they give up, and pass the budget. */
static bool is_mapped(int64_t bytes) {
    return bytes >= MS_MIB;
}

void ms_host_trim(ms_memory *memory) {
    if (memory->spare_host && is_mapped(memory->spare_host_bytes))
        (void)munmap(memory->spare_host, (size_t)memory->spare_host_bytes);
    else
        free(memory->spare_host);
    memory->spare_host = NULL;
}

static void *take_host(ms_memory *memory, int64_t bytes) {
    void *data = memory->spare_host;
    if (data && memory->spare_host_bytes == bytes) {
        memory->spare_host = NULL;
        return data;
    }
    ms_host_trim(memory);
    if (!is_mapped(bytes))
        return aligned_alloc((size_t)sysconf(_SC_PAGESIZE), (size_t)bytes);
    data = mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED)
        return NULL;
    ms_advise_huge_pages(data, bytes);
    return data;
}

ms_status ms_block_allocate_host(ms_memory *memory, ms_block *block, ms_error *error) {
    if (block->host_memory)
        return MS_OK;
    const int64_t bytes = allocation_bytes(block);
    MS_TRY(ms_host_check_room(memory, bytes, error));
    while (memory->host_bytes + bytes > memory->host_budget_bytes)
        (void)drop_least_recent(memory, droppable);
    while (block->in_source && ms_host_cache_room(memory) < bytes)
        if (!drop_least_recent(memory, cached))
            break;

    void *data = take_host(memory, bytes);
    if (!data)
        return ms_fail(error, MS_ERROR_MEMORY, "out of host memory: the system refused %s",
                       ms_bytes(bytes).text);
    block->host_memory = data;
    memory->host_bytes += bytes;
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

ms_status ms_block_page_lock(ms_memory *memory, ms_block *block, ms_error *error) {
    if (block->host_mapping || ms_memory_is_shared(memory))
        return MS_OK;
    ms_device *device = memory->device;
    const int64_t bytes = allocation_bytes(block);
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

void ms_block_take_host(ms_block *block, ms_block *copy) {
    block->shape = copy->shape;
    block->host_memory = copy->host_memory;
    block->on_host = true;
    block->rows_staged = 0;
    copy->host_memory = NULL;
}

void ms_block_drop_host(ms_memory *memory, ms_block *block) {
    if (!block->host_memory)
        return;
    if (block->host_mapping) {
        (void)ms_memory_wait(memory, NULL);
        memory->device->backend->page_unlock(memory->device, block->host_memory);
    }
    ms_host_trim(memory);
    memory->spare_host = block->host_memory;
    memory->spare_host_bytes = allocation_bytes(block);
    memory->host_bytes -= allocation_bytes(block);
    block->host_memory = block->host_mapping = NULL;
    block->on_host = false;
}

void ms_host_copy_block(const ms_block_shape *shape, const ms_block_view *to,
                        const ms_block_view *from) {
    ms_copy copies[3];
    const int count = ms_shape_copies(shape, to, from, copies);
    for (int k = 0; k < count; k++)
        ms_copy_on_host(&copies[k]);
}
