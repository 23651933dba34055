#include "io/formats/zarr/zarr_hierarchy.h"

#include "io/formats/zarr/zarr_array.h"
#include "io/formats/zarr/zarr_items.h"
#include "io/text/names.h"

#include <stdio.h>
#include <stdlib.h>

/* The state is the root, without its metadata. */
static ms_zarr_node *copy_root(const ms_zarr_node *root, ms_catalog *catalog) {
    ms_zarr_node *copy = malloc(sizeof *copy);
    if (!copy) {
        ms_catalog_release(catalog);
        return NULL;
    }
    *copy = *root;
    copy->catalog = catalog;
    copy->metadata = copy->attributes = NULL;
    return copy;
}

static void close_root(void *state) {
    ms_catalog_release(((ms_zarr_node *)state)->catalog);
    free(state);
}

static char kind_of(json_object *value) {
    switch (json_object_get_type(value)) {
    case json_type_boolean: return 'b';
    case json_type_int: return 'i';
    case json_type_double: return 'f';
    case json_type_string: return MS_STRINGS;
    default: return MS_OPAQUE;
    }
}

static void add_item(json_object *item, char kind, ms_buffer *to) {
    if (kind == MS_STRINGS)
        ms_buffer_add_name(to, ms_text_of(ms_json_text(item)));
    else if (kind == 'b')
        ms_buffer_add_char(to, (char)json_object_get_boolean(item));
    else if (kind == 'i')
        ms_buffer_add_index(to, sizeof(int64_t), json_object_get_int64(item));
    else
        ms_buffer_add(to, &(double){json_object_get_double(item)}, sizeof(double));
}

/* A value, or a list of values of one kind. */
static void add_attribute(const char *name, json_object *value, ms_node *node) {
    const bool scalar = !json_object_is_type(value, json_type_array);
    const size_t count = scalar ? 1 : ms_json_length(value);
    const char kind =
        (char)(count > 0 ? kind_of(scalar ? value : json_object_array_get_idx(value, 0)) : 'f');
    ms_item_list list = {.type = {.kind = kind,
                                  .bytes = kind == 'b'          ? 1
                                           : kind == MS_STRINGS ? 0
                                                                : 8},
                         .count = (int64_t)count};
    bool alike = kind != MS_OPAQUE;
    for (size_t k = 0; alike && k < count; k++) {
        json_object *item = scalar ? value : json_object_array_get_idx(value, k);
        alike = kind_of(item) == kind;
        add_item(item, kind, &list.numbers);
    }
    if (kind == MS_STRINGS && ms_names_adopt(&list.numbers, &list.strings, NULL) != MS_OK)
        node->attributes.failed = true;
    else if (alike)
        ms_node_add_attribute(node, name, &list, scalar);
    else
        node->has_opaque_attributes = true;
    ms_item_list_free(&list);
}

static void describe_array(const ms_zarr_node *array, ms_node *node) {
    json_object *shape = ms_json_member(array->metadata, "shape");
    const int axes = (int)ms_min((int64_t)ms_json_length(shape), MS_MOST_AXES);
    const int fields = ms_zarr_count_fields(array);
    const bool shaped = ms_json_integers(shape, axes, 0, node->shape);
    node->axes = shaped ? axes : 0;
    node->records = fields > 0;
    for (int k = 0; k < ms_max(fields, 1); k++) {
        ms_zarr_field field = ms_zarr_field_at(array, k);
        if (!shaped || field.type.kind == 'c')
            field.type.kind = MS_OPAQUE;
        ms_node_add_field(node, field.name,
                          ms_zarr_is_text(field.type) ? (ms_item_type){.kind = MS_STRINGS}
                                                      : field.type);
    }
}

static ms_status describe(void *state, const char *path, ms_node *node, ms_error *error) {
    ms_zarr_node found;
    const ms_status status = ms_zarr_child(state, path, &found, error);
    if (status == MS_OK && found.version)
        node->kind = found.is_array ? MS_ARRAY : MS_GROUP;
    if (node->kind == MS_ARRAY)
        describe_array(&found, node);
    if (node->kind && json_object_is_type(found.attributes, json_type_object)) {
        struct json_object_iterator at = json_object_iter_begin(found.attributes),
                                    end = json_object_iter_end(found.attributes);
        for (; !json_object_iter_equal(&at, &end); json_object_iter_next(&at))
            add_attribute(json_object_iter_peek_name(&at), json_object_iter_peek_value(&at), node);
    }
    ms_zarr_node_free(&found);
    return status;
}

/* A child may have the files of both versions. */
static ms_status list(void *state, const char *path, ms_buffer *names, ms_error *error) {
    const ms_zarr_node *root = state;
    char prefix[2 * MS_ZARR_KEY_BYTES];
    const int length =
        snprintf(prefix, sizeof prefix, "%s%s%s", root->prefix, path, path[0] ? "/" : "");
    for (const char *const *marker = ms_zarr_markers; *marker; marker++)
        MS_TRY(ms_catalog_list_named(root->catalog, prefix, *marker, error));
    ms_word_table seen = {0};
    for (int64_t k = 0; k < ms_catalog_count(root->catalog); k++) {
        const ms_text key = ms_catalog_key(root->catalog, k);
        const int64_t end = ms_zarr_marked_prefix(key) - 1;
        if (end <= length || strncmp(key.begin, prefix, (size_t)length) != 0)
            continue;
        const ms_text name = {key.begin + length, key.begin + end};
        if (ms_text_find(name, '/') || ms_word_table_find(&seen, name) >= 0)
            continue;
        names->failed |= ms_word_table_add(&seen, name, 1) < 0;
        ms_buffer_add_name(names, name);
    }
    ms_word_table_free(&seen);
    return MS_OK;
}

static ms_status read_items(void *state, const ms_array_part *part, ms_item_list *items,
                            ms_error *error) {
    ms_zarr_node node;
    ms_status status = ms_zarr_child(state, part->path, &node, error);
    if (status == MS_OK)
        status = ms_zarr_read_items(&node, part, items, error);
    ms_zarr_node_free(&node);
    return status;
}

static ms_status open_array(void *state, const char *path, ms_array_role role, ms_array **array,
                            ms_error *error) {
    ms_zarr_node node;
    ms_status status = ms_zarr_child(state, path, &node, error);
    if (status == MS_OK && node.is_array)
        status = ms_zarr_array_open(&node, role == MS_ROLE_OFFSETS ? (int)sizeof(int64_t) : 1,
                                    array, error);
    ms_zarr_node_free(&node);
    return status;
}

/* Reading the root again tells whether the store is still the same. */
static ms_status reopen(void *state, void **other, ms_error *error) {
    const ms_zarr_node *root = state;
    ms_zarr_node again;
    const ms_status status = ms_zarr_child(root, "", &again, error);
    ms_zarr_node_free(&again);
    MS_TRY(status);
    ms_catalog *catalog = NULL;
    MS_TRY(ms_catalog_reopen(root->catalog, &catalog, error));
    *other = copy_root(root, catalog);
    return *other ? MS_OK : ms_fail_no_memory(error);
}

ms_status ms_zarr_hierarchy_open(const ms_zarr_node *root, const char *name,
                                 ms_hierarchy **hierarchy, ms_error *error) {
    static const ms_hierarchy_methods methods = {describe,   list,   read_items,
                                                 open_array, reopen, close_root};
    ms_zarr_node *state = copy_root(root, ms_catalog_share(root->catalog));
    return state ? ms_hierarchy_open(&methods, state, name, hierarchy, error)
                 : ms_fail_no_memory(error);
}
