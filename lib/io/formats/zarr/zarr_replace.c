#include "io/formats/zarr/zarr_replace.h"

#include "io/formats/formats.h"

#include <stdio.h>

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The nodes that may have chunks, and those that AnnData makes even when they are empty. */
static const char *const *const ARRAYS =
    WORDS("X", "X/data", "X/indices", "X/indptr", "obs/_index", "obs/_index/values",
          "obs/_index/mask", "var/_index", "var/_index/values", "var/_index/mask");
static const char *const *const GROUPS =
    WORDS("", "obs", "var", "layers", "obsm", "obsp", "raw", "uns", "varm", "varp");
static const char *const *const ATTRIBUTES =
    WORDS("encoding-type", "encoding-version", "shape", "_index", "column-order", "na-value");
static const char *const *const METADATA =
    WORDS("zarr.json", ".zgroup", ".zarray", ".zattrs", ".zmetadata");

static bool is_among(const char *word, const char *const *words) {
    while (*words && strcmp(word, *words) != 0)
        words++;
    return *words;
}

static bool belongs_to(const char *key, const char *const *nodes, bool has_chunks) {
    for (; *nodes; nodes++) {
        const size_t length = strlen(*nodes);
        if (length > 0 && (strncmp(key, *nodes, length) != 0 || key[length] != '/'))
            continue;
        const char *rest = key + length + (length > 0);
        if (is_among(rest, METADATA) || (has_chunks && !rest[strspn(rest, "c./0123456789")]))
            return true;
    }
    return false;
}

/* Metadata, or a chunk below a node. */
static bool is_zarr_file(const char *key) {
    const char *slash = strrchr(key, '/'), *name = slash ? slash + 1 : key;
    return is_among(name, METADATA) || (slash && !name[strspn(name, "c.0123456789")]);
}

static bool is_of_bare_matrix(const char *key) {
    return belongs_to(key, ARRAYS, true) || belongs_to(key, GROUPS, false);
}

static ms_status check_keys(const ms_zarr_node *root, bool (*is_known)(const char *key),
                            ms_error *extra) {
    if (!ms_json_is(root->attributes, "encoding-type", "anndata"))
        return ms_fail(extra, MS_ERROR_IO, "its contents, which are no AnnData store,");
    const size_t top = strlen(root->prefix);
    int64_t bytes = 0;
    if (ms_catalog_list(root->catalog, root->prefix, &bytes, NULL) != MS_OK)
        return ms_fail(extra, MS_ERROR_IO, "files that cannot be listed");
    for (int64_t k = 0; k < ms_catalog_count(root->catalog); k++) {
        const ms_text text = ms_catalog_key(root->catalog, k);
        char key[MS_ZARR_KEY_BYTES];
        (void)snprintf(key, sizeof key, "%.*s", (int)ms_text_length(text), text.begin);
        if (strncmp(key, root->prefix, top) != 0 || !is_known(key + top))
            return ms_fail(extra, MS_ERROR_IO, "its %.80s", key);
    }
    return MS_OK;
}

static ms_status check_attributes(const ms_zarr_node *node, ms_error *extra) {
    if (!json_object_is_type(node->attributes, json_type_object))
        return MS_OK;
    struct json_object_iterator at = json_object_iter_begin(node->attributes),
                                end = json_object_iter_end(node->attributes);
    for (; !json_object_iter_equal(&at, &end); json_object_iter_next(&at))
        if (!is_among(json_object_iter_peek_name(&at), ATTRIBUTES))
            return ms_fail(extra, MS_ERROR_IO, "its attribute %s%.40s", node->prefix,
                           json_object_iter_peek_name(&at));
    return MS_OK;
}

static ms_status check_nodes(const ms_zarr_node *root, const char *const *paths, ms_error *extra) {
    ms_status status = MS_OK;
    for (; status == MS_OK && *paths; paths++) {
        ms_zarr_node node;
        status = ms_zarr_child(root, *paths, &node, NULL) == MS_OK
                     ? check_attributes(&node, extra)
                     : ms_fail(extra, MS_ERROR_IO, "its %s", *paths);
        ms_zarr_node_free(&node);
    }
    return status;
}

ms_status ms_zarr_find_extra(const ms_zarr_node *root, ms_error *extra) {
    MS_TRY(check_keys(root, is_of_bare_matrix, extra));
    MS_TRY(check_attributes(root, extra));
    MS_TRY(check_nodes(root, ARRAYS, extra));
    return check_nodes(root, GROUPS, extra);
}

static ms_status refuse_entry(const char *name, int64_t bytes, void *state, ms_error *error) {
    (void)name, (void)bytes, (void)state, (void)error;
    return MS_ERROR_IO;
}

ms_status ms_zarr_check_replaceable(const char *folder, bool keeps_elements, ms_error *extra) {
    ms_store store = {.path = folder, .is_folder = true};
    if (ms_store_for_each(&store, refuse_entry, NULL, NULL) == MS_OK)
        return MS_OK; /* it is empty */
    const ms_observer nobody = {.name = folder};
    ms_catalog *catalog = NULL;
    ms_zarr_node root = {0};
    if (ms_catalog_open(&store, &nobody, &catalog, NULL) == MS_OK)
        (void)ms_zarr_root(catalog, &root, NULL);
    const ms_status status =
        keeps_elements ? ms_zarr_find_extra(&root, extra) : check_keys(&root, is_zarr_file, extra);
    ms_zarr_node_free(&root);
    ms_catalog_release(catalog);
    return status;
}
