/* Writing AnnData's elements, each with the attributes that say what it is. */
#pragma once

#include "io/formats/bands.h"
#include "io/formats/hierarchy/container.h"

typedef struct {
    const ms_writing *writing;
    const ms_container *container;
    bool counts_entries; /* the container's arrays cannot shrink */
} ms_element_writer;

/* Gives a node that has none the attributes of an encoding. */
void ms_node_set_encoding(ms_node *node, const char *type, const char *version);

/* The same for the encoding that suits an array. */
void ms_array_set_encoding(ms_node *array);

/* Fails if a container could have no node of that name. */
ms_status ms_element_check_name(const ms_element_writer *out, const char *name, ms_error *error);

/* Tells of something that the output will lack. That fails if the output replaces its origin. */
ms_status ms_element_leave_out(const ms_element_writer *out, const char *path, const char *reason,
                               ms_error *error);

/* The node of an array of one or two axes that has no records and no attributes. */
ms_node ms_plain_array(ms_item_type type, int axes, int64_t rows, int64_t cols);

/* Frees the node. */
ms_status ms_group_node_write(const ms_element_writer *out, const char *path, ms_node *group,
                              ms_error *error);

/* A group with no attributes but its encoding. */
ms_status ms_group_write(const ms_element_writer *out, const char *path, const char *type,
                         ms_error *error);

/* Fills in a list for each field with some rows of an array. The caller frees those. */
typedef ms_status ms_row_supplier(const void *state, int64_t first, int64_t rows,
                                  ms_item_list *fields, ms_error *error);

/* Asks for the rows in pieces. */
ms_status ms_array_write(const ms_element_writer *out, const char *path, const ms_node *array,
                         ms_row_supplier *supply, const void *state, ms_error *error);

ms_status ms_column_write(const ms_element_writer *out, const char *path, const ms_column *column,
                          ms_error *error);

/* A data frame. Without `names` its rows are numbered. */
typedef struct {
    int64_t rows;
    const ms_names *names;
    const ms_table *table;
    const char *index_title; /* may be empty */
} ms_frame_view;

ms_status ms_frame_write(const ms_element_writer *out, const char *path, const ms_frame_view *frame,
                         ms_error *error);

/* The matrix of `out->writing`. Integers are narrowed to `stored`, unless its kind is 0. */
ms_status ms_matrix_element_write(const ms_element_writer *out, const char *path,
                                  ms_item_type stored, ms_error *error);
