/* Which of a matrix's blocks some selected rows fall in. */
#pragma once

#include "matrix/matrix.h"
#include "matrix/selector.h"

/* Not to be copied: `rows` may point into it. */
typedef struct {
    int64_t first_slot, slot_count;
    int64_t *rows; /* wanted from each of those slots; 0 only if none is */
    int64_t few[MS_NEAR_BLOCKS];
} ms_rows_per_block;

/* Counts a selector that is not empty. Where counting would change nothing, or needs a wait that
 * nothing else calls for, it spreads the rows evenly instead. */
ms_status ms_count_rows_per_block(ms_call *call, const ms_matrix *matrix,
                                  ms_resolved_selector *rows, ms_rows_per_block *per_block);

/* How many positions of a range or a rising list, from its first on, lie in at most `slots`
 * neighbouring slots. */
int64_t ms_rows_in_slots(const ms_matrix *matrix, const ms_axis *rows, int64_t slots);
