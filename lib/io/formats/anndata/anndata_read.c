#include "io/formats/anndata/anndata_read.h"

#include "base/text/word_table.h"
#include "io/formats/hierarchy/stored_matrix.h"
#include "io/formats/hierarchy/vectors.h"

#include <stdio.h>

static const char *const groups[] = {"layers", "raw", "obsm", "varm", "obsp", "varp", NULL};

const char *ms_anndata_split(const char *member, ms_node_path *root) {
    const char *slash = strncmp(member, "mod/", 4) == 0 ? strchr(member + 4, '/') : NULL;
    (void)snprintf(root->text, sizeof root->text, "%.*s", slash ? (int)(slash - member) : 0,
                   member);
    return slash ? slash + 1 : member;
}

ms_node_path ms_anndata_table_of(const char *member, ms_names_kind axis) {
    static const struct {
        const char *prefix, *tables[MS_AXES];
    } places[] = {
        {"raw/", {"obs", "raw/var"}}, {"raw.", {"obs", "raw.var"}}, {"obsm/", {"obs", ""}},
        {"varm/", {"var", ""}},       {"obsp/", {"obs", "obs"}},    {"varp/", {"var", "var"}},
        {"layers/", {"obs", "var"}},  {"X", {"obs", "var"}},        {"", {"", ""}}};
    ms_node_path root;
    member = ms_anndata_split(member, &root);
    size_t k = 0;
    while (strncmp(member, places[k].prefix, strlen(places[k].prefix)) != 0)
        k++;
    return ms_path_below(places[k].tables[axis][0] ? root.text : "", places[k].tables[axis]);
}

/* A frame is a group that names its index and lists its columns, or before AnnData 0.7 an array of
 * records. Before 0.8 the categories of a column lie apart from its codes. */
static ms_stored_vector vector_in(const ms_stored_vector *frame, const ms_node *node,
                                  const char *title) {
    ms_stored_vector vector = *frame;
    if (node->records) {
        (void)snprintf(vector.field, sizeof vector.field, "%s", title);
        (void)snprintf(vector.categories.text, MS_PATH_BYTES, "uns/%s_categories", vector.field);
    } else if (node->kind == MS_GROUP) {
        vector.path = ms_path_below(frame->path.text, title);
        if (strcmp(ms_node_text(node, "encoding-version"), "0.2.0") != 0)
            vector.categories =
                ms_path_below(ms_path_below(frame->path.text, "__categories").text, title);
    }
    return vector;
}

static const char *index_title(const ms_node *node) {
    return node->records ? ms_node_field(node, 0)->name : ms_node_text(node, "_index");
}

static ms_status open_table(const ms_stored_vector *frame, const ms_node *node, ms_table **table,
                            ms_error *error) {
    const ms_item_list *order = ms_node_attribute(node, "column-order");
    const ms_names *titles = order ? order->strings : NULL;
    const int64_t count = node->records ? ms_node_field_count(node) - 1 : ms_names_count(titles);
    ms_table_builder builder = {0};
    ms_word_table seen = {0};
    ms_status status = MS_OK;
    for (int k = 0; status == MS_OK && k < count; k++) {
        const char *title =
            node->records ? ms_node_field(node, k + 1)->name : ms_names_get(titles, k);
        const ms_stored_vector vector = vector_in(frame, node, title);
        const int32_t unused = seen.words, number = ms_word_table_add(&seen, ms_text_of(title), 1);
        ms_column *column = NULL;
        if (number < 0)
            status = ms_fail_no_memory(error);
        else if (number == unused)
            status = ms_stored_column_open(&vector, &column, error);
        if (column)
            ms_table_builder_add(&builder, title, column);
    }
    ms_word_table_free(&seen);
    return ms_table_builder_end(&builder, node->records ? NULL : index_title(node), status, table,
                                error);
}

void ms_frame_free(ms_frame *frame) {
    ms_names_destroy(frame->names);
    ms_table_destroy(frame->table);
}

/* A frame that cannot be described stands for names that will fail when they are used. */
ms_status ms_frame_open(ms_hierarchy *hierarchy, const char *path, int64_t length,
                        const ms_observer *observer, ms_frame *frame, ms_error *error) {
    const ms_stored_vector whole = {
        .hierarchy = hierarchy, .length = length, .path = ms_path_below("", path)};
    ms_node node;
    if (ms_hierarchy_describe(hierarchy, path, &node, NULL) != MS_OK)
        ms_node_free(&node);
    const ms_stored_vector index = vector_in(&whole, &node, index_title(&node));
    ms_status status = node.kind != MS_GROUP || index_title(&node)[0]
                           ? ms_stored_names_open(&index, observer, &frame->names, error)
                           : MS_OK;
    if (status == MS_OK)
        status = open_table(&whole, &node, &frame->table, error);
    ms_node_free(&node);
    return status;
}

ms_status ms_anndata_open(ms_contents *contents, const ms_observer *observer, ms_error *error) {
    const char *member = contents->members.data;
    MS_TRY(ms_stored_matrix_open(contents->hierarchy, member, contents, NULL, error));
    for (ms_names_kind axis = MS_ROW_NAMES; axis <= MS_COLUMN_NAMES; axis++) {
        const ms_node_path path = ms_anndata_table_of(member, axis);
        ms_frame frame = {0};
        const ms_status status = path.text[0] ? ms_frame_open(contents->hierarchy, path.text,
                                                              ms_contents_length(contents, axis),
                                                              observer, &frame, error)
                                              : MS_OK;
        contents->names[axis] = frame.names;
        contents->tables[axis] = frame.table;
        MS_TRY(status);
    }
    return MS_OK;
}

ms_status ms_anndata_for_each_group(const ms_hierarchy *hierarchy, ms_group_callback *callback,
                                    void *state, ms_error *error) {
    ms_names *modalities = NULL;
    (void)ms_hierarchy_list(hierarchy, "mod", &modalities, NULL);
    ms_status status = MS_OK;
    for (int64_t k = -1; k < ms_names_count(modalities); k++) {
        const ms_node_path root =
            ms_path_below(k < 0 ? "" : "mod", k < 0 ? "" : ms_names_get(modalities, k));
        status = status == MS_OK ? callback(root.text, state, error) : status;
        for (const char *const *group = groups; status == MS_OK && *group; group++)
            status = callback(ms_path_below(root.text, *group).text, state, error);
    }
    ms_names_destroy(modalities);
    return status;
}
