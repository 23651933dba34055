/* The items of stored columns, as other types. */
#pragma once

#include "table/table.h"

/* Item k of anything but strings. */
double ms_column_real(const ms_column *column, int64_t k);

bool ms_column_is_nan(const ms_column *column, int64_t k);

/* Adds item k as text, or nothing if it is missing. */
void ms_column_print(const ms_column *column, int64_t k, ms_buffer *text);

ms_status ms_column_of_names(const ms_names *names, ms_column **column, ms_error *error);

/* Column k of a table of so many, whose cells come row by row. An empty cell is missing. */
ms_status ms_column_of_cells(const ms_names *cells, int64_t k, int64_t columns, ms_column **column,
                             ms_error *error);

/* Replaces an axis's names with a column of its table, and the table with one that has the old
 * names too. Where the column has no value, the old name stays. */
ms_status ms_names_from_table(const char *title, ms_names **names, ms_table **table,
                              ms_error *error);

/* The same items as categories, which come in the order of their first use. NaN is missing. A
 * column that has categories is shared. */
ms_status ms_column_categorize(const ms_column *column, ms_column **result, ms_error *error);

/* The bytes of a code among so many categories. */
static inline int ms_code_width(int64_t categories) {
    return categories <= INT8_MAX ? 1 : categories <= INT16_MAX ? 2 : 4;
}
