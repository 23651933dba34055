/* Names and columns of tables, from the nodes that hold a value for each row of an axis: plain
 * arrays, fields of records, and AnnData's groups for categories and for missing values. */
#pragma once

#include "io/formats/hierarchy/hierarchy.h"
#include "io/store/observer.h"
#include "table/table.h"

typedef struct {
    ms_hierarchy *hierarchy;
    int64_t length;
    ms_node_path path;
    char field[MS_TITLE_BYTES]; /* if the array has records */
    ms_node_path categories;    /* if a node is there, a plain array holds codes into it */
} ms_stored_vector;

/* An unread list. `names` stays NULL if there is no such node, or if it is stored in a way that we
 * cannot read, which is warned of. Anything else that is wrong comes up when the names are used. */
ms_status ms_stored_names_open(const ms_stored_vector *vector, const ms_observer *observer,
                               ms_names **names, ms_error *error);

/* An unread column. */
ms_status ms_stored_column_open(const ms_stored_vector *vector, ms_column **column,
                                ms_error *error);

/* Adds a column for each array of a group that is a vector of `length`, except that at the path
 * `skipped`. `renamed` has pairs of a name and the title for it, up to a NULL. */
ms_status ms_stored_columns_add(ms_hierarchy *hierarchy, const char *group, int64_t length,
                                const char *skipped, const char *const *renamed,
                                ms_table_builder *builder, ms_error *error);

/* Takes over the items. */
ms_status ms_column_of_items(ms_item_list *items, ms_column **column, ms_error *error);
