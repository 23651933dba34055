/* Blocks: runs of rows, and the unit of residency. */
#pragma once

#include "layout/run_source.h"
#include "memory/manager.h"

#include <matslice/matrix.h>

#include <pthread.h>

/* The owner of a matrix's borrowed arrays or row source. It is released when its last block ends.
 */
struct ms_external_owner {
    int64_t blocks;
    ms_external_owner *next; /* among the retired */
    void (*release)(void *state);
    void *state;
    ms_row_source source;    /* if it is one */
    ms_run_source runs;      /* if that has them */
    pthread_mutex_t reading; /* around the source's `read` */
};

typedef enum {
    MS_BLOCK_OWNED = 0,
    MS_BLOCK_BORROWED_HOST,
    MS_BLOCK_BORROWED_DEVICE,
} ms_block_kind;

typedef struct {
    ms_block *older, *newer;
    int64_t bytes; /* 0 if it is not on that list */
} ms_lru_node;

/* At least one of on_device, on_host and in_source holds; a block that is only on the device is
 * dirty. Where the device shares host memory, blocks are never on_device unless borrowed so. */
struct ms_block {
    ms_block_shape shape;
    ms_block_kind kind;
    bool on_device, on_host, in_source;

    ms_device_buffer *device_buffer;
    void *host_memory;  /* our own; it outlives its contents, since locking pages is slow */
    void *host_mapping; /* its address on the device, once page-locked */
    ms_block_view borrowed;
    ms_external_owner *external_owner;
    int64_t source_place; /* its first row in the source, or the number of its run there */
    int64_t rows_staged;  /* read from the source one by one, since it was last read whole */
    const void *loader;   /* who is reading it ahead, or NULL */

    /* NULL, or its rows packed, which are kept in its stead. That block counts as in its source, so
     * it can be dropped, but is never read from there. */
    ms_block *packed_copy;
    bool stays_on_host; /* kernels read it there even if the device has room */

    int64_t owners;    /* matrices and scopes; it ends when it has neither owners nor pins */
    int64_t pins;      /* while there are any it stays where it is */
    int64_t writers;   /* the pins through which it may change at any time */
    int64_t host_pins; /* the owners for whom it keeps its host memory */
    int64_t windows;   /* of batches, for which it keeps that unless there is no other room */

    const void *user; /* the matrix that last used it */
    uint64_t last_use, uses;
    int64_t rebuilds; /* how often assignments have rebuilt its rows at about this size */
    bool was_uploaded;
    bool prefetched; /* its place on the device was asked for */
    bool passing;    /* it leaves the device when it is next unpinned */
    bool wanted;     /* counted in the manager's evicted_bytes */
    bool arriving;   /* its upload is on the copy stream, which the work stream has not joined */

    ms_block *previous, *next;
    ms_lru_node lru_nodes[MS_LRU_LISTS];
};

/* Whether it is only in its source. */
static inline bool ms_block_is_unread(const ms_block *block) {
    return !block->on_device && !block->on_host;
}

/* The block itself, or its packed copy if that saves reading it. */
static inline ms_block *ms_block_at_hand(ms_block *block) {
    ms_block *copy = block->packed_copy;
    return copy && ms_block_is_unread(block) && !ms_block_is_unread(copy) ? copy : block;
}

/* Whole pages, since two allocations that share a page cannot both be locked. */
int64_t ms_block_host_bytes(const ms_block *block);

/* Its arrays as the host sees them, and as kernels do. The second needs a block that is on the
 * device, page-locked, or in shared memory. `first_row` is 0. */
ms_block_view ms_block_host_view(const ms_block *block);
ms_block_view ms_block_device_view(const ms_block *block);
