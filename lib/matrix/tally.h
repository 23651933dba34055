/* Which of a matrix's blocks a pick of rows falls in. */
#ifndef MS_MATRIX_TALLY_H
#define MS_MATRIX_TALLY_H

#include "matrix/matrix.h"
#include "matrix/pick.h"

/* Not to be copied: `rows` may point into it. */
typedef struct {
    int64_t first_slot, slot_count;
    int64_t *rows; /* wanted from each of those slots; 0 only if none is */
    int64_t few[MS_NEAR_BLOCKS];
} ms_tally;

/* Counts a pick that is not empty. Where counting would change nothing, or needs a wait that
 * nothing else calls for, it spreads the rows evenly instead. */
ms_status ms_tally_rows(ms_call *call, const ms_matrix *matrix, ms_pick *rows, ms_tally *tally);

/* How many positions of a range, from its first on, lie in at most `slots` neighbouring slots. */
int64_t ms_range_within(const ms_matrix *matrix, const ms_axis *range, int64_t slots);

#endif
