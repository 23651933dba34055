/* Reading the blocks that a call is about to use, on many threads, while it works on earlier ones.
 *
 * This only ever saves time: a block that it passes over, or finds no room for, is left to be
 * loaded or staged when it is acquired. */
#pragma once

#include "matrix/access/acquire.h"
#include "matrix/access/rows_per_block.h"
#include "memory/sources/loads.h"

/* It must not be moved, and must be ended. */
typedef struct {
    ms_call *call;
    const ms_matrix *matrix;
    const ms_admission *admission; /* NULL if blocks are wanted on the host */
    const ms_rows_per_block *wanted;
    int64_t next_slot, end_slot; /* of those that have not been looked at */
    ms_loads loads;
    struct ms_pending_load *pending; /* a ring, in the order of their slots */
    int64_t started, taken;
    bool device_full;  /* no further block can stay there */
    bool takes_copies; /* its user reads the packed copy of a block that has one */
} ms_read_ahead;

/* It has nothing to read yet. */
ms_read_ahead ms_read_ahead_begin(ms_call *call, const ms_matrix *matrix,
                                  const ms_admission *admission);

/* Says which rows come next, or with NULL that all do. Any earlier ones have been reached. */
void ms_read_ahead_expect(ms_read_ahead *ahead, const ms_rows_per_block *wanted);

/* Comes before each use of a slot's block, in rising order, and waits until that is read. */
ms_status ms_read_ahead_reach(ms_read_ahead *ahead, int64_t slot);

/* Stops reading, and returns `status`. */
ms_status ms_read_ahead_end(ms_read_ahead *ahead, ms_status status);

/* Calls `visit` for each slot that has `wanted` rows, or for all if that is NULL, while reading
 * ahead. */
typedef ms_status ms_slot_visitor(ms_call *call, const ms_slot *slot, void *state);
ms_status ms_for_each_slot(ms_call *call, const ms_matrix *matrix, const ms_rows_per_block *wanted,
                           const ms_admission *admission, ms_slot_visitor *visit, void *state);

/* Lets other calls run until a load is done, unless the call is interrupted first. */
ms_status ms_call_await_load(ms_call *call, ms_loads *loads, const ms_load *load);

/* Ends a load that is no longer wanted, waiting if it has begun. Cancel all of them first. */
void ms_call_abandon_load(ms_call *call, ms_loads *loads, ms_load *load);
