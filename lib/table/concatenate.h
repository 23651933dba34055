/* Stored columns, one after another. */
#pragma once

#include "table/column.h"

typedef struct {
    ms_column *column; /* NULL if all its items are missing */
    int64_t count;
} ms_column_part;

/* At least one part has a column. The result has categories if any part has, in the order in which
 * they first appear. Types that differ are promoted. They become strings, of which a NaN is a
 * missing one, if there are strings among them or if promotion would round an integer. */
ms_status ms_columns_concatenate(const ms_column_part *parts, int64_t count, ms_column **result,
                                 ms_error *error);

/* Destroys the columns, and frees the array, which may be NULL. */
void ms_column_parts_free(ms_column_part *parts, int64_t count);
