/* Reading a block's rows from its source. This needs no lock on the context: it uses only what
 * never changes about the block, and any number of threads may do it at once. */
#pragma once

#include "memory/block.h"

/* A source's blocks are read whole, so they are small: reading a few rows then costs little.
 * Batches shuffle these runs, so changing their size changes the order that a seed gives. */
#define MS_SOURCE_RUN_BYTES (4 * MS_MIB)

static inline bool ms_source_has_runs(const ms_block *block) {
    return block->external_owner->runs.count > 0;
}

/* At most how many entries some of the block's rows have. If the source has runs, that is only its
 * word, and the second function has to be asked before they are read. */
int64_t ms_source_entries(const ms_block *block, int64_t first, int64_t rows);
ms_status ms_source_measure(const ms_block *block, int64_t first, ms_block_shape *shape,
                            ms_error *error);

/* Writes those rows to host memory that has room for them, and adds to `reading` what that took.
 * CSR rows are validated and sorted, and begin where the first offset of `to` says. */
ms_status ms_source_read(const ms_block *block, int64_t first, int64_t rows,
                         const ms_block_view *to, ms_source_reading *reading, ms_error *error);

/* The same for all rows, into `memory`, which has the block's `shape`. Sets the shape's `nnz`. */
ms_status ms_source_read_block(const ms_block *block, ms_block_shape *shape, void *memory,
                               ms_source_reading *reading, ms_error *error);
