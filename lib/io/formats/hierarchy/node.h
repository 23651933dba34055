/* The groups and arrays of HDF5 and Zarr, in the terms that the two have in common. */
#pragma once

#include "axis/names.h"
#include "base/buffer.h"
#include "io/arrays/items.h"
#include "table/column.h"

enum { MS_MOST_AXES = 8, MS_TITLE_BYTES = 256, MS_PATH_BYTES = 512 };

/* The kind of items that are neither numbers, booleans nor MS_STRINGS, and cannot be read. */
enum { MS_OPAQUE = 'V' };

/* Items of one type, in row-major order. All zeros is empty. */
typedef struct {
    ms_item_type type;
    int64_t count;
    ms_buffer numbers; /* little-endian; a boolean takes a byte */
    ms_names *strings;
} ms_item_list;

void ms_item_list_free(ms_item_list *list);

typedef struct {
    char name[MS_TITLE_BYTES];
    ms_item_list value;
    bool scalar; /* and not a list of one */
} ms_attribute;

typedef struct {
    char name[MS_TITLE_BYTES];
    ms_item_type type;
} ms_field;

typedef enum { MS_NO_NODE = 0, MS_GROUP, MS_ARRAY } ms_node_kind;

/* All zeros is a node that does not exist. Running out of memory is noted in its buffers. */
typedef struct {
    ms_node_kind kind;
    ms_buffer attributes;
    bool has_opaque_attributes; /* which are left out */

    int axes;
    int64_t shape[MS_MOST_AXES];
    ms_buffer fields; /* an array has just one, with no name, unless its items are records */
    bool records;
} ms_node;

void ms_node_free(ms_node *node);

/* Fails if memory ran out while it was built. */
ms_status ms_node_check(const ms_node *node, ms_error *error);

static inline int ms_node_attribute_count(const ms_node *node) {
    return (int)(node->attributes.bytes / (int64_t)sizeof(ms_attribute));
}

static inline const ms_attribute *ms_node_attribute_at(const ms_node *node, int k) {
    return (const ms_attribute *)node->attributes.data + k;
}

static inline int ms_node_field_count(const ms_node *node) {
    return (int)(node->fields.bytes / (int64_t)sizeof(ms_field));
}

static inline ms_field *ms_node_field(const ms_node *node, int k) {
    return (ms_field *)node->fields.data + k;
}

/* The length of an array's first axis, and the items for each place on it. A scalar has one row. */
int64_t ms_node_rows(const ms_node *node);
int64_t ms_node_row_items(const ms_node *node);

/* An attribute's value, or NULL; and its first string, or an empty one. */
const ms_item_list *ms_node_attribute(const ms_node *node, const char *name);
const char *ms_node_text(const ms_node *node, const char *name);

/* Takes over the value. */
void ms_node_add_attribute(ms_node *node, const char *name, ms_item_list *value, bool scalar);
void ms_node_add_text(ms_node *node, const char *name, const char *text);
void ms_node_add_field(ms_node *node, const char *name, ms_item_type type);

typedef struct {
    char text[MS_PATH_BYTES];
} ms_node_path;

/* The root's path is empty. One that is too long leads nowhere. */
ms_node_path ms_path_below(const char *parent, const char *child);
