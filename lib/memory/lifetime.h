/* Making blocks, and ending them once they have neither owners nor pins. */
#pragma once

#include "memory/block.h"

/* A block with one owner and no data yet. */
ms_status ms_block_create(ms_memory *memory, const ms_block_shape *shape, ms_block **block,
                          ms_error *error);

/* A block on the host, with one owner, for the caller to fill. */
ms_status ms_block_create_on_host(ms_memory *memory, const ms_block_shape *shape, ms_block **block,
                                  ms_error *error);

/* A block with one owner, for kernels to fill: on the device, or in shared memory. */
ms_status ms_block_create_on_device(ms_memory *memory, const ms_block_shape *shape,
                                    ms_block **block, ms_error *error);

/* The same, but in page-locked host memory if the device has no room. */
ms_status ms_block_create_accessible(ms_memory *memory, const ms_block_shape *shape,
                                     ms_block **block, ms_error *error);

/* Gives up one ownership. Accepts NULL. */
void ms_block_release(ms_memory *memory, ms_block *block);

void ms_block_unpin(ms_memory *memory, ms_block *block);

/* An owner's callback may call into the context, so the owner is retired under the lock and
 * released after it. Releasing frees a whole list of them. */
void ms_external_owner_retire(ms_memory *memory, ms_external_owner *external_owner);
void ms_external_owners_release(ms_external_owner *owners);

/* Ends the blocks that lost their last owner during a capture. */
void ms_blocks_reap(ms_memory *memory);

/* Ends a public call: frees what no longer has to be kept. */
void ms_memory_collect(ms_memory *memory);
