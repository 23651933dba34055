/* Reading an HDF5 file or a Zarr store as nodes, which are known by their paths. Any number of
 * threads may do so at once. Messages leave the file's name to the caller. */
#pragma once

#include "io/arrays/array.h"
#include "io/formats/hierarchy/node.h"

#include <stdatomic.h>

/* What an array is to its matrix. */
typedef enum {
    MS_ROLE_DENSE,  /* what was never written is its fill value */
    MS_ROLE_VALUES, /* of a sparse matrix; no writer of HDF5 leaves out a part of these three */
    MS_ROLE_COLUMNS,
    MS_ROLE_OFFSETS, /* it will be read whole */
} ms_array_role;

/* Some rows of one field of an array, which has them. */
typedef struct {
    const char *path;
    const ms_node *node;
    int field;
    int64_t first, count;
} ms_array_part;

typedef struct {
    /* Fills in a node that is all zeros. */
    ms_status (*describe)(void *state, const char *path, ms_node *node, ms_error *error);
    /* Adds the names of a group's children, each with its zero. */
    ms_status (*list)(void *state, const char *path, ms_buffer *names, ms_error *error);
    /* Fills in a list that has its type and its count. The field is not opaque. */
    ms_status (*read)(void *state, const ms_array_part *part, ms_item_list *items, ms_error *error);
    /* `array` stays NULL unless the path leads to one of one or two axes. */
    ms_status (*open_array)(void *state, const char *path, ms_array_role role, ms_array **array,
                            ms_error *error);
    /* A state of its own for one thread, which also sees the nodes that opening the matrix had no
     * use for. */
    ms_status (*reopen)(void *state, void **other, ms_error *error);
    void (*close)(void *state);
} ms_hierarchy_methods;

typedef struct ms_hierarchy {
    atomic_int owners;
    const ms_hierarchy_methods *methods;
    void *state;
    char name[]; /* of the file */
} ms_hierarchy;

/* Takes over the state, even if this fails. The result has one owner. */
ms_status ms_hierarchy_open(const ms_hierarchy_methods *methods, void *state, const char *name,
                            ms_hierarchy **hierarchy, ms_error *error);
ms_status ms_hierarchy_reopen(const ms_hierarchy *hierarchy, ms_hierarchy **other, ms_error *error);
ms_hierarchy *ms_hierarchy_share(ms_hierarchy *hierarchy);

/* Accepts NULL. */
void ms_hierarchy_release(ms_hierarchy *hierarchy);

/* The caller frees the node, and below the items, even if these fail. */
ms_status ms_hierarchy_describe(const ms_hierarchy *hierarchy, const char *path, ms_node *node,
                                ms_error *error);

/* MS_NO_NODE also for one that cannot be read. */
ms_node_kind ms_hierarchy_kind_at(const ms_hierarchy *hierarchy, const char *path);

/* Anything but a group has no children. */
ms_status ms_hierarchy_list(const ms_hierarchy *hierarchy, const char *path, ms_names **children,
                            ms_error *error);

/* An opaque field gives MS_ERROR_TYPE. */
ms_status ms_hierarchy_read(const ms_hierarchy *hierarchy, const ms_array_part *part,
                            ms_item_list *items, ms_error *error);
