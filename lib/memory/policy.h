/* Which block leaves the device. */
#pragma once

#include "memory/block.h"

/* The limits on what a request for device memory may evict. NULL may evict any block that is not
 * pinned. */
typedef struct {
    const void *user;     /* blocks that this matrix used last are spared */
    uint64_t spare_since; /* and so are those used since this time */
    int64_t leave_bytes;  /* of the budget, beyond the request */
} ms_memory_request;

/* The most that the request could be given. It stops counting at `enough_bytes`. */
int64_t ms_memory_room(const ms_memory *memory, const ms_memory_request *request,
                       int64_t enough_bytes);

static inline int64_t ms_memory_available(const ms_memory *memory,
                                          const ms_memory_request *request) {
    return ms_memory_room(memory, request, INT64_MAX);
}

/* The block to evict when `short_bytes` are missing, or NULL if the request may evict none. */
ms_block *ms_choose_victim(const ms_memory *memory, const ms_memory_request *request,
                           int64_t short_bytes);
