/* The inside of tables. A table either holds its columns, which may be unread, or is a view:
 * another table and some places in it. A view costs the same however many columns there are, and a
 * view of a view makes no chain. NULL stands for a table without columns. */
#pragma once

#include "base/text/word_table.h"
#include "table/column.h"

enum { MS_AXES = MS_COLUMN_NAMES + 1 };

/* Collects columns. All zeros is empty. */
typedef struct {
    ms_buffer titles; /* each with its zero */
    ms_buffer columns;
    ms_word_table taken; /* the same titles, to look them up */
} ms_table_builder;

/* Takes over the column. The title is made UTF-8, and if it is taken it gets the number of its
 * column added. Running out of memory is noted, and reported at the end. */
void ms_table_builder_add(ms_table_builder *builder, const char *title, ms_column *column);

/* Makes the table, unless `status` is a failure, and frees the builder. The columns have one
 * length. `index_title` is what the axis's names are called, or NULL. */
ms_status ms_table_builder_end(ms_table_builder *builder, const char *index_title, ms_status status,
                               ms_table **table, ms_error *error);

/* One more owner for the table. */
ms_table *ms_table_share(const ms_table *table);

int64_t ms_table_rows(const ms_table *table);

/* Empty if the names have no title. */
const char *ms_table_index_title(const ms_table *table);

/* Fails unless `table` is NULL or as long as an axis. */
ms_status ms_table_check_rows(const ms_table *table, int64_t length, ms_error *error);

ms_status ms_axis_kind_check(ms_names_kind axis, ms_error *error);

/* Sets `place` to that of the column with a title, or to a negative number. */
ms_status ms_table_find(const ms_table *table, const char *title, int64_t *place, ms_error *error);

/* Its kth column, which may be unread. */
ms_status ms_table_column_at(const ms_table *table, int64_t k, ms_column **column, ms_error *error);

/* The rows at some places on the host, as for ms_column_take. Nothing is read. */
ms_status ms_table_view(const ms_table *table, const ms_axis *places, ms_table **view,
                        ms_error *error);

/* Reads the columns of a table if that costs little, so that it no longer depends on its file. What
 * cannot be read is reported when it is used. */
void ms_table_settle(const ms_table *table);
