#include "io/formats/hierarchy/hierarchy.h"

#include "io/text/names.h"

#include <stdlib.h>

ms_status ms_hierarchy_open(const ms_hierarchy_methods *methods, void *state, const char *name,
                            ms_hierarchy **hierarchy, ms_error *error) {
    ms_hierarchy *made = malloc(sizeof *made + strlen(name) + 1);
    if (!made) {
        methods->close(state);
        return ms_fail_no_memory(error);
    }
    *made = (ms_hierarchy){.owners = 1, .methods = methods, .state = state};
    memcpy(made->name, name, strlen(name) + 1);
    *hierarchy = made;
    return MS_OK;
}

ms_status ms_hierarchy_reopen(const ms_hierarchy *hierarchy, ms_hierarchy **other,
                              ms_error *error) {
    void *state = NULL;
    MS_TRY(hierarchy->methods->reopen(hierarchy->state, &state, error));
    return ms_hierarchy_open(hierarchy->methods, state, hierarchy->name, other, error);
}

ms_hierarchy *ms_hierarchy_share(ms_hierarchy *hierarchy) {
    hierarchy->owners++;
    return hierarchy;
}

void ms_hierarchy_release(ms_hierarchy *hierarchy) {
    if (hierarchy && --hierarchy->owners == 0) {
        hierarchy->methods->close(hierarchy->state);
        free(hierarchy);
    }
}

ms_status ms_hierarchy_describe(const ms_hierarchy *hierarchy, const char *path, ms_node *node,
                                ms_error *error) {
    *node = (ms_node){0};
    MS_TRY(hierarchy->methods->describe(hierarchy->state, path, node, error));
    return ms_node_check(node, error);
}

ms_node_kind ms_hierarchy_kind_at(const ms_hierarchy *hierarchy, const char *path) {
    ms_node node;
    const ms_node_kind kind =
        ms_hierarchy_describe(hierarchy, path, &node, NULL) == MS_OK ? node.kind : MS_NO_NODE;
    ms_node_free(&node);
    return kind;
}

ms_status ms_hierarchy_list(const ms_hierarchy *hierarchy, const char *path, ms_names **children,
                            ms_error *error) {
    ms_buffer names = {0};
    const ms_status status = hierarchy->methods->list(hierarchy->state, path, &names, error);
    if (status == MS_OK)
        return ms_names_adopt(&names, children, error);
    ms_buffer_free(&names);
    return status;
}

ms_status ms_hierarchy_read(const ms_hierarchy *hierarchy, const ms_array_part *part,
                            ms_item_list *items, ms_error *error) {
    *items = (ms_item_list){.type = ms_node_field(part->node, part->field)->type,
                            .count = ms_times(part->count, ms_node_row_items(part->node))};
    items->type.swapped = false;
    if (items->type.kind == MS_OPAQUE)
        return ms_fail(error, MS_ERROR_TYPE, "%s holds neither numbers nor strings", part->path);
    return hierarchy->methods->read(hierarchy->state, part, items, error);
}
