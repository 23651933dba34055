/* Which block leaves the device. */
#ifndef MS_MEMORY_POLICY_H
#define MS_MEMORY_POLICY_H

#include "memory/block.h"

/* How hard a request for device memory may push. NULL may evict any block that is not pinned. */
typedef struct {
    const void *user;     /* blocks that this matrix used last are spared */
    uint64_t spare_since; /* and so are those used since this time */
    int64_t leave_bytes;  /* of the budget, beyond the request */
} ms_claim;

/* The most that the claim could be given. */
int64_t ms_claim_room(const ms_memory *memory, const ms_claim *claim);

/* The block to evict when `short_bytes` are missing, or NULL if the claim may evict none. */
ms_block *ms_choose_victim(const ms_memory *memory, const ms_claim *claim, int64_t short_bytes);

#endif
