/* Tables, one below another. */
#pragma once

#include "table/table.h"

typedef struct {
    const ms_table *table; /* may be NULL */
    int64_t rows;
} ms_table_part;

/* The result has the columns that any part has, concatenated when they are read. Nothing is read
 * now. */
ms_status ms_tables_stack(const ms_table_part *parts, int64_t count, ms_table **result,
                          ms_error *error);
