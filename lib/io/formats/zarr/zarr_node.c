#include "io/formats/zarr/zarr_node.h"

#include <stdio.h>

/* The root of version 3 may repeat the metadata of all the other nodes. */
#define MOST_METADATA_BYTES (64 * MS_MIB)

const char *const ms_zarr_markers[] = {"zarr.json", ".zarray", ".zgroup", NULL};

json_object *ms_json_member(json_object *object, const char *key) {
    json_object *member = NULL;
    return json_object_object_get_ex(object, key, &member) ? member : NULL;
}

const char *ms_json_text(json_object *value) {
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

size_t ms_json_length(json_object *list) {
    return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

bool ms_json_integers(json_object *list, int count, int64_t least, int64_t *integers) {
    bool valid =
        json_object_is_type(list, json_type_array) && ms_json_length(list) == (size_t)count;
    for (int k = 0; valid && k < count; k++) {
        json_object *item = json_object_array_get_idx(list, (size_t)k);
        integers[k] = ms_min(json_object_get_int64(item), MS_TOO_LARGE);
        valid = json_object_is_type(item, json_type_int) && integers[k] >= least;
    }
    return valid;
}

ms_zarr_extension ms_zarr_extension_of(json_object *value) {
    if (ms_json_member(value, "id"))
        return (ms_zarr_extension){ms_json_text(ms_json_member(value, "id")), value};
    json_object *name = ms_json_member(value, "name");
    return (ms_zarr_extension){ms_json_text(name ? name : value),
                               ms_json_member(value, "configuration")};
}

int64_t ms_zarr_marked_prefix(ms_text key) {
    const char *slash = memrchr(key.begin, '/', (size_t)ms_text_length(key));
    const ms_text name = {slash ? slash + 1 : key.begin, key.end};
    for (const char *const *marker = ms_zarr_markers; *marker; marker++)
        if (ms_text_is(name, *marker))
            return name.begin - key.begin;
    return -1;
}

static ms_status parse(ms_buffer *text, json_object **object, ms_error *error) {
    ms_file_bytes bytes = {0};
    ms_status status = ms_bytes_adopt(&bytes, text, error);
    if (status == MS_OK)
        status = ms_text_decode(&bytes, error);
    json_tokener *parser = status == MS_OK ? json_tokener_new() : NULL;
    if (parser) {
        *object = json_tokener_parse_ex(parser, bytes.data, (int)bytes.size);
        json_tokener_free(parser);
    }
    ms_bytes_free(&bytes);
    return status != MS_OK || json_object_is_type(*object, json_type_object)
               ? status
               : ms_fail(error, MS_ERROR_FORMAT, "it is not a JSON object");
}

/* `object` stays NULL if the node has no such file. */
static ms_status load(const ms_zarr_node *node, const char *name, json_object **object,
                      ms_error *error) {
    char key[MS_ZARR_KEY_BYTES];
    (void)snprintf(key, sizeof key, "%s%s", node->prefix, name);
    ms_buffer text = {0};
    ms_status status = ms_catalog_read(node->catalog, key, MOST_METADATA_BYTES, &text, error);
    if (status == MS_OK && text.data)
        status = ms_error_in_file(key, parse(&text, object, error), error);
    ms_buffer_free(&text);
    return status;
}

static ms_status open_node(ms_zarr_node *node, ms_error *error) {
    const char *name = "";
    for (const char *const *marker = ms_zarr_markers; *marker && !node->metadata; marker++) {
        name = *marker;
        MS_TRY(load(node, name, &node->metadata, error));
    }
    if (!node->metadata)
        return MS_OK;
    node->version = name == ms_zarr_markers[0] ? 3 : 2;
    json_object *stated = ms_json_member(node->metadata, "zarr_format");
    if (json_object_get_int(stated) != node->version)
        return ms_fail(error, MS_ERROR_UNSUPPORTED, "%s%s: its zarr_format is %.20s, and not %d",
                       node->prefix, name, json_object_to_json_string(stated), node->version);
    if (node->version == 2) {
        node->is_array = strcmp(name, ".zarray") == 0;
        return load(node, ".zattrs", &node->attributes, error);
    }
    node->is_array = ms_json_is(node->metadata, "node_type", "array");
    node->attributes = json_object_get(ms_json_member(node->metadata, "attributes"));
    return MS_OK;
}

ms_status ms_zarr_root(ms_catalog *catalog, ms_zarr_node *root, ms_error *error) {
    *root = (ms_zarr_node){.catalog = catalog};
    int64_t shortest = MS_ZARR_PREFIX_BYTES;
    for (int64_t k = 0; k < ms_catalog_count(catalog); k++) {
        const ms_text key = ms_catalog_key(catalog, k);
        const int64_t length = ms_zarr_marked_prefix(key);
        if (length >= 0 && length < shortest)
            shortest = snprintf(root->prefix, sizeof root->prefix, "%.*s", (int)length, key.begin);
    }
    for (int64_t k = 0; k < ms_catalog_count(catalog); k++) {
        const ms_text key = ms_catalog_key(catalog, k);
        const int64_t length = ms_zarr_marked_prefix(key);
        if (length >= shortest && strncmp(key.begin, root->prefix, (size_t)shortest) != 0)
            return ms_fail(error, MS_ERROR_FORMAT, "it holds several stores, %s and %.*s: unzip it",
                           root->prefix, (int)length, key.begin);
    }
    return open_node(root, error);
}

ms_status ms_zarr_child(const ms_zarr_node *parent, const char *path, ms_zarr_node *child,
                        ms_error *error) {
    *child = (ms_zarr_node){.catalog = parent->catalog};
    const int length = snprintf(child->prefix, sizeof child->prefix, "%s%s%s", parent->prefix, path,
                                path[0] ? "/" : "");
    const bool possible = parent->version && !(parent->is_array && path[0]) &&
                          length < MS_ZARR_PREFIX_BYTES && !strstr(child->prefix, "/../") &&
                          strncmp(child->prefix, "../", 3) != 0;
    return possible ? open_node(child, error) : MS_OK;
}

void ms_zarr_node_free(ms_zarr_node *node) {
    (void)json_object_put(node->metadata);
    (void)json_object_put(node->attributes);
    *node = (ms_zarr_node){0};
}
