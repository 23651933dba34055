/* Moving blocks to and from the device, and making room there. A failed call leaves every block
 * valid. */
#pragma once

#include "memory/policy.h"

/* The error for `bytes` that the budget has no room for. */
ms_status ms_memory_refuse(const ms_memory *memory, int64_t bytes, ms_error *error);

/* Device memory, evicting what the request allows. It evicts nothing unless that can make the room
 * in the budget. */
ms_status ms_memory_allocate(ms_memory *memory, int64_t bytes, const ms_memory_request *request,
                             ms_device_buffer **buffer, ms_error *error);

/* As ms_context_set_budget. */
ms_status ms_memory_set_budget(ms_memory *memory, int64_t bytes, ms_error *error);

/* Enqueues the copies of a block's arrays. From the device, it also waits. */
ms_status ms_memory_copy_block(ms_memory *memory, const ms_block_shape *shape,
                               const ms_block_view *to, const ms_block_view *from,
                               ms_direction direction, ms_error *error);

/* Puts a block that is on the host, and is not pinned there, on the device too. */
ms_status ms_block_upload(ms_memory *memory, ms_block *block, const ms_memory_request *request,
                          ms_stream_role role, ms_error *error);

/* Notes a use by `user`, after which the work stream may read the block. */
ms_status ms_block_use(ms_memory *memory, ms_block *block, const void *user, ms_error *error);

/* Its arrays are about to change where ms_block_device_view finds them. */
void ms_block_mark_written(ms_memory *memory, ms_block *block);

/* Makes a block that is on the device valid on the host too. Waits if it was not. */
ms_status ms_block_write_back(ms_memory *memory, ms_block *block, ms_error *error);

/* Takes a block off the device, writing it back if it is dirty. */
ms_status ms_block_evict(ms_memory *memory, ms_block *block, ms_event_kind cause, ms_error *error);

/* Frees its device memory, whatever is in it. */
void ms_block_drop_device(ms_memory *memory, ms_block *block);

/* Frees all its memory, whatever is in it. */
void ms_block_unload(ms_memory *memory, ms_block *block);

/* Keeps count of what a larger budget would hold, for the statistics. */
void ms_block_set_wanted(ms_memory *memory, ms_block *block, bool wanted);
