/* A matrix in a hierarchy: an array, or a group of `data`, `indices` and `indptr`. */
#pragma once

#include "io/formats/contents.h"
#include "io/formats/hierarchy/hierarchy.h"

/* Whether a group says that it is a sparse matrix, as either age of AnnData does. */
bool ms_node_is_sparse(const ms_node *node);

/* Sets the source, the shape and the type of the contents. Only the offsets are read now. `stored`
 * may be NULL, or gets the type that the values have in the file. */
ms_status ms_stored_matrix_open(const ms_hierarchy *hierarchy, const char *path,
                                ms_contents *contents, ms_item_type *stored, ms_error *error);
