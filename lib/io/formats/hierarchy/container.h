/* Writing nodes into an HDF5 file or a Zarr store. */
#pragma once

#include "io/formats/hierarchy/node.h"

/* So many arrays can be written side by side, each in a slot of its own. */
enum { MS_CONTAINER_SLOTS = 3 };

/* Groups come before their children. */
typedef struct {
    ms_status (*add_group)(void *state, const char *path, const ms_node *group, ms_error *error);
    /* The node lasts until the array ends, and its first axis is an upper bound. The type of a
     * record's strings has the bytes of the longest. */
    ms_status (*begin_array)(void *state, int slot, const char *path, const ms_node *array,
                             ms_error *error);
    /* Rows come in order, as a list for each field. */
    ms_status (*add_rows)(void *state, int slot, const ms_item_list *fields, int64_t first,
                          int64_t rows, ms_error *error);
    ms_status (*end_array)(void *state, int slot, int64_t rows, ms_error *error);
    void *state;
} ms_container;
