/* The blocks that making room can choose from. A large file has far more blocks than either budget
 * holds, and a search through all of them for each one would take the square of its size. */
#pragma once

#include "memory/block.h"

/* Follows each change of a block's device buffer, host memory or `in_source`. */
void ms_lru_update(ms_memory *memory, ms_block *block);

/* Makes it the most recently used. */
void ms_lru_touch(ms_memory *memory, ms_block *block);

/* Moves the oldest block of a list, which is not empty, behind the newest. */
void ms_lru_rotate(ms_memory *memory, ms_lru_kind kind);
