/* Page-locked buffers through which blocks and rows travel to the device. Locking pages
 * is slow, so they are kept. They count as cached blocks, and idle ones are dropped like those. */
#pragma once

#include "memory/block.h"

/* A buffer of `memory->staging_bytes` for `user`, or NULL if there is no room for another. */
void *ms_staging_take(ms_memory *memory, const void *user);

/* Gives back all that `user` has taken. */
void ms_staging_give_back(ms_memory *memory, const void *user);

/* The buffer in which calls gather rows, with at least so many bytes, which the caller pins while
 * it uses it. NULL if another call has it, there is no room, or it would not be worth its locking.
 */
ms_block *ms_staging_for_rows(ms_memory *memory, int64_t bytes);

/* Frees those that nobody has. */
void ms_staging_trim(ms_memory *memory);
