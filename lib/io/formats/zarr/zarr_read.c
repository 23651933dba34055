/* Matrices in Zarr: a store that is one array, or one that has AnnData's groups. */
#include "io/formats/anndata/anndata_read.h"
#include "io/formats/formats.h"
#include "io/formats/hierarchy/stored_matrix.h"
#include "io/formats/zarr/zarr_hierarchy.h"
#include "io/formats/zarr/zarr_replace.h"

static ms_status stop_at_marker(const char *name, int64_t bytes, void *state, ms_error *error) {
    (void)bytes, (void)error;
    *(bool *)state = ms_zarr_marked_prefix(ms_text_of(name)) >= 0;
    return *(bool *)state ? MS_ERROR_STATE : MS_OK;
}

bool ms_zarr_probe(const ms_store *store) {
    bool found = false;
    if (store->is_folder || ms_bytes_begin_with(&store->bytes, "PK\3\4"))
        (void)ms_store_for_each(store, stop_at_marker, &found, NULL);
    return found;
}

typedef struct {
    const ms_hierarchy *hierarchy;
    const char *wanted;
    ms_buffer *members;
} listing;

/* What is wrong with a node matters only if it is the one that is wanted. */
static ms_status add_if_matrix(const listing *list, const char *path, bool is_wanted,
                               ms_error *error) {
    ms_node node;
    const ms_status status = ms_hierarchy_describe(list->hierarchy, path, &node, error);
    if (status == MS_OK &&
        (ms_node_is_sparse(&node) || node.axes == 2 || (is_wanted && node.kind == MS_ARRAY)))
        ms_buffer_add_name(list->members, ms_text_of(path));
    ms_node_free(&node);
    return is_wanted ? status : MS_OK;
}

static ms_status list_members(const char *group, void *state, ms_error *error) {
    const listing *list = state;
    ms_names *children = NULL;
    MS_TRY(ms_hierarchy_list(list->hierarchy, group, &children, error));
    for (int64_t k = 0; k < ms_names_count(children); k++) {
        const ms_node_path path = ms_path_below(group, ms_names_get(children, k));
        if (strcmp(path.text, list->wanted) != 0)
            (void)add_if_matrix(list, path.text, false, NULL);
    }
    ms_names_destroy(children);
    return MS_OK;
}

/* A table is read later, from the files that it has now. One of records has its categories in
 * `uns`. */
static ms_status list_table(const ms_zarr_node *root, const char *path, ms_error *error) {
    ms_status status = MS_OK;
    for (int k = 0; k < 2 && path[0] && status == MS_OK; k++) {
        ms_zarr_node node;
        int64_t bytes = 0;
        if (ms_zarr_child(root, path, &node, NULL) == MS_OK && node.version)
            status = ms_catalog_list(root->catalog, node.prefix, &bytes, error);
        path = node.is_array ? "uns" : "";
        ms_zarr_node_free(&node);
    }
    return status;
}

/* A matrix may be asked for wherever it is, but only AnnData's groups are searched. */
static ms_status open_member(const ms_zarr_node *root, const ms_reading *reading,
                             ms_contents *contents, ms_error *error) {
    listing list = {contents->hierarchy, reading->member ? reading->member : "X",
                    &contents->members};
    MS_TRY(add_if_matrix(&list, list.wanted, true, error));
    const bool anndata =
        contents->members.bytes > 0 || ms_json_is(root->attributes, "encoding-type", "anndata");
    MS_TRY(ms_anndata_for_each_group(contents->hierarchy, list_members, &list, error));
    MS_TRY(ms_contents_choose(contents, reading->member, anndata ? "X" : NULL, error));
    for (ms_names_kind axis = MS_ROW_NAMES; axis <= MS_COLUMN_NAMES; axis++)
        MS_TRY(list_table(root, ms_anndata_table_of(contents->members.data, axis).text, error));
    return ms_anndata_open(contents, &reading->observer, error);
}

static ms_status open_store(const ms_zarr_node *root, const ms_reading *reading,
                            ms_contents *contents, ms_error *error) {
    if (!root->version)
        return ms_fail(error, MS_ERROR_FORMAT,
                       "it is no Zarr store: it has no zarr.json, .zgroup or .zarray");
    MS_TRY(ms_zarr_hierarchy_open(root, reading->observer.name, &contents->hierarchy, error));
    ms_node top;
    const ms_status status = ms_hierarchy_describe(contents->hierarchy, "", &top, error);
    const bool is_matrix = root->is_array || ms_node_is_sparse(&top);
    ms_node_free(&top);
    MS_TRY(status);
    MS_TRY(is_matrix ? ms_stored_matrix_open(contents->hierarchy, "", contents, NULL, error)
                     : open_member(root, reading, contents, error));
    contents->stamp = ms_catalog_stamp(root->catalog);
    ms_error extra;
    /* A folder is looked at when it is about to be replaced. */
    if (!reading->store.is_folder && ms_zarr_find_extra(root, &extra) != MS_OK)
        ms_contents_note_unwritable(contents, "%.90s", extra.message);
    return MS_OK;
}

ms_status ms_zarr_read(ms_reading *reading, ms_contents *contents, ms_error *error) {
    ms_catalog *catalog = NULL;
    MS_TRY(ms_catalog_open(&reading->store, &reading->observer, &catalog, error));
    ms_zarr_node root;
    ms_status status = ms_zarr_root(catalog, &root, error);
    if (status == MS_OK)
        status = open_store(&root, reading, contents, error);
    ms_zarr_node_free(&root);
    ms_catalog_freeze(catalog);
    ms_catalog_release(catalog);
    return status;
}
