/* One table from several, which describe different rows or the same ones. */
#pragma once

#include "table/table.h"

typedef struct {
    const ms_table *table; /* may be NULL */
    int64_t rows;
    const int32_t *places; /* in a merge, the result's row for each of its own; NULL for the same */
} ms_table_part;

/* The result has the columns that any part has, concatenated when they are read. Nothing is read
 * now. */
ms_status ms_tables_stack(const ms_table_part *parts, int64_t count, ms_table **result,
                          ms_error *error);

/* The result has `rows` rows, and the columns that any part has. Each item comes from the first
 * part that has both its row and its column. Places outside the result are left out. Nothing is
 * read. */
ms_status ms_tables_merge(const ms_table_part *parts, int64_t count, int64_t rows,
                          ms_table **result, ms_error *error);
