/* The memory manager: what a context holds on the device and on the host, and within which budgets.
 *
 * All work of a context is in one order, that of its work stream. So device memory can be reused as
 * soon as it is released, with no waiting: whatever uses it next is enqueued later. */
#pragma once

#include "backend/backend.h"
#include "memory/spares.h"
#include "stats/recorder.h"

typedef struct ms_block ms_block;
typedef struct ms_device_buffer ms_device_buffer;
typedef struct ms_external_owner ms_external_owner;

typedef enum {
    MS_LRU_DEVICE, /* blocks that have a device buffer */
    MS_LRU_CACHE,  /* blocks that have host memory and are also in their source */
    MS_LRU_LISTS,
} ms_lru_kind;

/* A list of blocks in the order of their use: see lru.h. */
typedef struct {
    ms_block *oldest, *newest;
    int64_t bytes;
} ms_lru_list;

/* One for each reading thread. This many can fill any bus. */
enum { MS_MOST_STAGING_BUFFERS = 64 };

/* What is left to the device's other users: see headroom.h. */
typedef struct {
    int64_t copy_limit_bytes; /* no copy is made that would take `used_bytes` past this */
    bool watched;
    double due_seconds; /* of the next look at the device */
} ms_headroom;

#define MS_NO_HEADROOM ((ms_headroom){.copy_limit_bytes = MS_TOO_LARGE})

typedef struct {
    ms_device *device;
    ms_recorder *recorder;
    ms_allocator allocator;
    ms_eviction_policy policy;

    int64_t budget_bytes;
    int64_t used_bytes;     /* by blocks and scratch */
    int64_t pooled_bytes;   /* released, but kept for reuse */
    ms_device_buffer *pool; /* most recently released first */
    int64_t pool_count;
    int64_t unreturned_bytes; /* freed, but nobody else can have them until we next wait */
    ms_headroom headroom;

    int64_t host_budget_bytes, host_bytes; /* of blocks */
    int64_t host_batches_bytes; /* what loops over sources need of that for their batches */
    int64_t cache_bytes; /* the most that idle blocks which are also in their source may take */
    int64_t host_limit_bytes; /* all that the process may use */
    ms_spares spares;
    ms_block *staging[MS_MOST_STAGING_BUFFERS]; /* see staging.h */
    int64_t staging_bytes; /* of each, and the most that a source's block of several rows takes */
    ms_block *row_staging; /* one more, of any size */
    int readers;           /* of sources, that are open */

    ms_block *blocks;
    ms_lru_list lru[MS_LRU_LISTS];
    int64_t evicted_bytes;      /* of live blocks that are wanted on the device but are not there */
    uint64_t clock;             /* counts uses of blocks */
    bool capturing;             /* so nothing may wait, or touch the driver's memory */
    bool has_orphans;           /* blocks whose end was put off by a capture */
    ms_external_owner *retired; /* to be released once the context's lock is free */
} ms_memory;

static inline bool ms_memory_is_shared(const ms_memory *memory) {
    return memory->device->backend->shares_host_memory;
}

/* The part of the budget that uploads leave free, so that an operation still has room for scratch
 * when its input fills the device. */
static inline int64_t ms_memory_reserve(const ms_memory *memory) {
    return ms_min(memory->budget_bytes / 8, 256 * MS_MIB);
}

/* The most that may be in use once a copy has been uploaded without the caller's insisting. */
static inline int64_t ms_memory_copy_limit(const ms_memory *memory) {
    return ms_min(memory->budget_bytes - ms_memory_reserve(memory),
                  memory->headroom.copy_limit_bytes);
}

static inline ms_status ms_memory_wait(ms_memory *memory, ms_error *error) {
    memory->unreturned_bytes = 0;
    return memory->device->backend->wait(memory->device, error);
}

/* Enqueues a copy, and counts it. */
ms_status ms_memory_copy(ms_memory *memory, const ms_copy *copy, ms_error *error);

/* Copies consecutive bytes on the work stream. From the device, it also waits. */
ms_status ms_memory_copy_bytes(ms_memory *memory, void *to, const void *from, int64_t bytes,
                               ms_direction direction, ms_error *error);
