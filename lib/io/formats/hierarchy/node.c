#include "io/formats/hierarchy/node.h"

#include <stdio.h>

void ms_item_list_free(ms_item_list *list) {
    ms_buffer_free(&list->numbers);
    ms_names_destroy(list->strings);
    *list = (ms_item_list){0};
}

void ms_node_free(ms_node *node) {
    for (int k = 0; k < ms_node_attribute_count(node); k++)
        ms_item_list_free(&((ms_attribute *)node->attributes.data)[k].value);
    ms_buffer_free(&node->attributes);
    ms_buffer_free(&node->fields);
    *node = (ms_node){0};
}

ms_status ms_node_check(const ms_node *node, ms_error *error) {
    return node->attributes.failed || node->fields.failed ? ms_fail_no_memory(error) : MS_OK;
}

int64_t ms_node_rows(const ms_node *node) {
    return node->axes > 0 ? node->shape[0] : 1;
}

int64_t ms_node_row_items(const ms_node *node) {
    int64_t items = 1;
    for (int axis = 1; axis < node->axes; axis++)
        items = ms_times(items, node->shape[axis]);
    return items;
}

const ms_item_list *ms_node_attribute(const ms_node *node, const char *name) {
    for (int k = 0; k < ms_node_attribute_count(node); k++)
        if (strcmp(ms_node_attribute_at(node, k)->name, name) == 0)
            return &ms_node_attribute_at(node, k)->value;
    return NULL;
}

const char *ms_node_text(const ms_node *node, const char *name) {
    const ms_item_list *value = ms_node_attribute(node, name);
    const char *text = value ? ms_names_get(value->strings, 0) : NULL;
    return text ? text : "";
}

void ms_node_add_attribute(ms_node *node, const char *name, ms_item_list *value, bool scalar) {
    ms_attribute added = {.value = *value, .scalar = scalar};
    const bool fits = snprintf(added.name, sizeof added.name, "%s", name) < MS_TITLE_BYTES;
    node->has_opaque_attributes |= !fits;
    node->attributes.failed |= value->numbers.failed;
    if (fits && ms_buffer_room(&node->attributes, sizeof added))
        ms_buffer_add(&node->attributes, &added, sizeof added);
    else
        ms_item_list_free(value);
    *value = (ms_item_list){0};
}

void ms_node_add_text(ms_node *node, const char *name, const char *text) {
    ms_item_list value = {.type.kind = MS_STRINGS, .count = 1};
    if (ms_names_create(&text, 1, &value.strings, NULL) == MS_OK)
        ms_node_add_attribute(node, name, &value, true);
    else
        node->attributes.failed = true;
}

void ms_node_add_field(ms_node *node, const char *name, ms_item_type type) {
    ms_field added = {.type = type};
    if (snprintf(added.name, sizeof added.name, "%s", name) >= MS_TITLE_BYTES)
        added.type.kind = MS_OPAQUE;
    ms_buffer_add(&node->fields, &added, sizeof added);
}

ms_node_path ms_path_below(const char *parent, const char *child) {
    ms_node_path path;
    if (snprintf(path.text, sizeof path.text, "%s%s%s", parent, parent[0] ? "/" : "", child) >=
        MS_PATH_BYTES)
        (void)snprintf(path.text, sizeof path.text, "%.80s/../...", parent);
    return path;
}
