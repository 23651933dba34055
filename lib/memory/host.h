/* Blocks' memory on the host, within the host budget. */
#pragma once

#include "memory/block.h"

/* What the host budget could give if every block that is valid elsewhere were dropped. It stops
 * counting at `enough_bytes`. */
int64_t ms_host_room(const ms_memory *memory, int64_t enough_bytes);

/* The part of the host budget that reading from sources leaves free, for results and staging. */
static inline int64_t ms_host_reserve(const ms_memory *memory) {
    return ms_clamp(memory->host_batches_bytes, memory->host_budget_bytes / 4,
                    memory->host_budget_bytes);
}

/* The part of it that cached blocks leave to a call's scratch even while they are in use. */
static inline int64_t ms_host_scratch_bytes(const ms_memory *memory) {
    return ms_min(memory->host_budget_bytes / 16, 64 * MS_MIB);
}

/* Whether so many bytes can be read from a source, and leave that part free and every window of
 * batches its blocks. */
bool ms_host_can_load(const ms_memory *memory, int64_t bytes);

/* Whether the blocks of a source, of so many bytes, could all stay on the host. */
static inline bool ms_host_could_cache(const ms_memory *memory, int64_t bytes) {
    return bytes <=
           ms_min(memory->cache_bytes, memory->host_budget_bytes - ms_host_reserve(memory));
}

/* What blocks from sources may still take before older ones are dropped for them. */
int64_t ms_host_cache_room(const ms_memory *memory);

/* Drops idle blocks until that is at least `bytes`. */
void ms_host_shrink_cache(ms_memory *memory, int64_t bytes);

/* Fails, saying why, if `bytes` are more than ms_host_room. */
ms_status ms_host_check_room(const ms_memory *memory, int64_t bytes, ms_error *error);

/* Gives the block host memory, holding anything, unless it has some. */
ms_status ms_block_allocate_host(ms_memory *memory, ms_block *block, ms_error *error);

/* Lets kernels use the block's own host memory. */
ms_status ms_block_page_lock(ms_memory *memory, ms_block *block, ms_error *error);

/* Gives up its own host memory, waiting first if the device can see it. */
void ms_block_drop_host(ms_memory *memory, ms_block *block);

/* Frees the spare host memory. */
void ms_host_trim(ms_memory *memory);
