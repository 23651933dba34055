/* The groups and arrays of a Zarr store, in version 2 or 3, and their metadata. */
#pragma once

#include "io/formats/zarr/catalog.h"

#include <json.h>

/* Room for a path in a store, with what a chunk's key adds. */
enum { MS_ZARR_PREFIX_BYTES = 512, MS_ZARR_KEY_BYTES = MS_ZARR_PREFIX_BYTES + 192 };

/* All zeros is a node that does not exist. */
typedef struct {
    ms_catalog *catalog;
    char prefix[MS_ZARR_PREFIX_BYTES]; /* of its files: empty, or with a final slash */
    int version;                       /* 0 if there is no such node */
    bool is_array;
    json_object *metadata, *attributes; /* the second may be NULL */
} ms_zarr_node;

/* The names of the files of which a node has one; NULL ends the list. */
extern const char *const ms_zarr_markers[];

/* If a key is that of such a file, the length of its prefix; else -1. */
int64_t ms_zarr_marked_prefix(ms_text key);

/* The caller frees the nodes, even if these fail. The top of a zip file may be a folder in it. An
 * empty path gives the parent anew. */
ms_status ms_zarr_root(ms_catalog *catalog, ms_zarr_node *root, ms_error *error);
ms_status ms_zarr_child(const ms_zarr_node *parent, const char *path, ms_zarr_node *child,
                        ms_error *error);
void ms_zarr_node_free(ms_zarr_node *node);

/* An object's member; NULL if there is none, or it is no object. */
json_object *ms_json_member(json_object *object, const char *key);

/* Empty unless it is a string. */
const char *ms_json_text(json_object *value);

static inline bool ms_json_is(json_object *object, const char *key, const char *text) {
    return strcmp(ms_json_text(ms_json_member(object, key)), text) == 0;
}

/* 0 unless it is a list. */
size_t ms_json_length(json_object *list);

/* Whether it is a list of `count` integers, each at least `least`. */
bool ms_json_integers(json_object *list, int count, int64_t least, int64_t *integers);

/* A codec, a grid or the like. Version 2 has the name as `id` among the settings, and version 3 may
 * give just a name. */
typedef struct {
    const char *name;
    json_object *settings;
} ms_zarr_extension;

ms_zarr_extension ms_zarr_extension_of(json_object *value);
