/* Where AnnData keeps its matrices, and the tables that describe their axes. */
#pragma once

#include "io/formats/contents.h"
#include "io/formats/hierarchy/hierarchy.h"

typedef ms_status ms_group_callback(const char *path, void *state, ms_error *error);

/* Calls back for each group that may hold matrices, whether or not it exists, the root first. */
ms_status ms_anndata_for_each_group(const ms_hierarchy *hierarchy, ms_group_callback *callback,
                                    void *state, ms_error *error);

/* The path of the table of a member's rows or columns, which is empty if there is none. A member of
 * MuData has those of its modality. */
ms_node_path ms_anndata_table_of(const char *member, ms_names_kind axis);

/* The names and the columns of a data frame, both unread. Either may stay NULL. */
typedef struct {
    ms_names *names;
    ms_table *table;
} ms_frame;

void ms_frame_free(ms_frame *frame);

ms_status ms_frame_open(ms_hierarchy *hierarchy, const char *path, int64_t length,
                        const ms_observer *observer, ms_frame *frame, ms_error *error);

/* Opens the first of the members of contents that have a hierarchy, with its names and tables. */
ms_status ms_anndata_open(ms_contents *contents, const ms_observer *observer, ms_error *error);

/* The path of a member's AnnData, which is empty unless it is a modality of MuData, and the rest.
 */
const char *ms_anndata_split(const char *member, ms_node_path *root);
