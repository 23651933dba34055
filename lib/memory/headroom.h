/* Leaving room on the device for its other users, such as the model that our batches feed.
 *
 * Unless the caller has set a budget, blocks that are only copies of host or file data leave a
 * quarter of the device free, and little freed memory stays ours. */
#pragma once

#include "memory/manager.h"

ms_headroom ms_headroom_begin(const ms_device *device, const ms_context_options *options);

/* Begins a call. If it is time to, it looks at the device, and drops copies to make its quarter
 * free again. Dropping them waits. */
void ms_headroom_restore(ms_memory *memory);

/* Ends a call. It gives back the freed memory beyond what may stay ours, which waits. */
void ms_headroom_give_back(ms_memory *memory);
