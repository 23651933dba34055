/* The blocks that making room can choose from. A large file has far more blocks than either budget
 * holds, and a search through all of them for each one would take the square of its size. */
#ifndef MS_MEMORY_ROSTER_H
#define MS_MEMORY_ROSTER_H

#include "memory/block.h"

/* Follows each change of a block's device buffer, host memory or `in_source`. */
void ms_block_enrol(ms_memory *memory, ms_block *block);

/* Makes it the most recently used. */
void ms_block_touch(ms_memory *memory, ms_block *block);

/* Moves the oldest block of a roster, which is not empty, behind the newest. */
void ms_roster_rotate(ms_memory *memory, ms_roster_kind kind);

#endif
