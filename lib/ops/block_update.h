/* The changes of an assignment, one for each slot that it touches. All are prepared before any is
 * made, so that a failure changes nothing. */
#pragma once

#include "matrix/access/write.h"

/* What remains to be done to a slot once nothing can fail: a job, or a new block. */
typedef struct ms_block_update {
    int64_t slot;
    ms_job job;
    ms_block *merged;
    struct ms_block_update *next;
} ms_block_update;

/* Puts a change in front of `*changes`. `job` has its selection and its source. A CSR slot is
 * merged with those at once, which waits. For a dense one the change's job gets the block to write.
 */
ms_status ms_block_update_prepare(ms_call *call, ms_write *write, int64_t slot,
                                  const ms_assign_job *job, ms_block_update **updates);

/* Makes the changes, and finishes the write. */
ms_status ms_block_updates_apply(ms_call *call, ms_write *write, const ms_block_update *updates);
