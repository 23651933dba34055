/* Matrices in HDF5: those of AnnData and MuData, of 10x Genomics, and of loom. */
#include "io/formats/anndata/anndata_read.h"
#include "io/formats/formats.h"
#include "io/formats/hdf5/h5_hierarchy.h"
#include "io/formats/hierarchy/stored_matrix.h"
#include "io/formats/hierarchy/vectors.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static bool is_matrix(hid_t group, const char *path) {
    hsize_t lengths[H5S_MAX_RANK];
    const hid_t object = H5Oopen(group, path, H5P_DEFAULT);
    const bool found = H5Iget_type(object) == H5I_GROUP ? ms_h5_has(object, "indptr")
                                                        : ms_h5_shape(object, lengths) == 2;
    ms_h5_close(object);
    return found;
}

typedef struct {
    ms_h5_file *file;
    const char *group;
    ms_buffer *members;
} listing;

static herr_t list_member(hid_t group, const char *name, const H5L_info_t *link, void *state) {
    const listing *list = state;
    if (link->type != H5L_TYPE_EXTERNAL && is_matrix(group, name))
        ms_buffer_add_name(list->members, ms_text_of(ms_path_below(list->group, name).text));
    return 0;
}

/* What goes wrong here is with members that may not be wanted. */
static ms_status list_members(const char *group, void *state, ms_error *error) {
    listing *list = state;
    list->group = group;
    (void)H5Literate_by_name(ms_h5_file_enter(list->file), group[0] ? group : "/", H5_INDEX_NAME,
                             H5_ITER_INC, NULL, list_member, list, H5P_DEFAULT);
    ms_h5_clear_error();
    return ms_h5_file_leave(MS_OK, error);
}

static bool has_children(const ms_hierarchy *hierarchy, const char *path, int64_t count) {
    ms_names *children = NULL;
    const bool found = ms_hierarchy_list(hierarchy, path, &children, NULL) == MS_OK &&
                       ms_names_count(children) == count;
    ms_names_destroy(children);
    return found;
}

/* A bare matrix has X, and for obs and var an index with no name. AnnData adds empty elements. */
static void note_element(ms_contents *contents, const char *name) {
    const bool frame = strcmp(name, "obs") == 0 || strcmp(name, "var") == 0;
    ms_node node;
    bool bare = ms_hierarchy_describe(contents->hierarchy, name, &node, NULL) == MS_OK;
    if (frame)
        bare &= strcmp(ms_node_text(&node, "_index"), "_index") == 0 &&
                has_children(contents->hierarchy, name, 1);
    else
        bare &= strcmp(ms_node_text(&node, "encoding-type"), "null") == 0 ||
                (node.kind == MS_GROUP && has_children(contents->hierarchy, name, 0));
    if (!bare)
        ms_contents_note_unwritable(contents, frame ? "the annotations in %.40s" : "its %.40s",
                                    name);
    ms_node_free(&node);
}

static herr_t note_link(hid_t root, const char *name, const H5L_info_t *link, void *contents) {
    (void)root;
    if (link->type != H5L_TYPE_HARD)
        ms_contents_note_unwritable(contents, "its %.40s", name);
    return 0;
}

static herr_t note_attribute(hid_t root, const char *name, const H5A_info_t *about,
                             void *contents) {
    (void)root, (void)about;
    if (strncmp(name, "encoding-", strlen("encoding-")) != 0)
        ms_contents_note_unwritable(contents, "its attribute %.40s", name);
    return 0;
}

static void note_elements(ms_contents *contents) {
    ms_names *children = NULL;
    if (ms_hierarchy_list(contents->hierarchy, "", &children, NULL) != MS_OK)
        ms_contents_note_unwritable(contents, "what cannot be listed");
    for (int64_t k = 0; !contents->unwritable[0] && k < ms_names_count(children); k++)
        if (strcmp(ms_names_get(children, k), "X") != 0)
            note_element(contents, ms_names_get(children, k));
    ms_names_destroy(children);
}

static ms_status find_format(ms_h5_file *file, ms_contents *contents, ms_error *error) {
    const hid_t root = ms_h5_file_enter(file);
    contents->format = ms_h5_has(root, "obs") || ms_h5_has(root, "X") ? MS_FORMAT_H5AD
                       : ms_h5_has(root, "row_attrs")                 ? MS_FORMAT_LOOM
                                                                      : MS_FORMAT_10X;
    (void)H5Literate(root, H5_INDEX_NAME, H5_ITER_INC, NULL, note_link, contents);
    (void)H5Aiterate2(root, H5_INDEX_NAME, H5_ITER_INC, NULL, note_attribute, contents);
    return ms_h5_file_leave(MS_OK, error);
}

/* Where an axis of 10x or loom is described: the first of the `names` that the group has gives the
 * names, and its other vectors are the table. */
typedef struct {
    const char *group;
    const char *const *names;
    bool has_table;
} axis_place;

static ms_status open_axis(ms_contents *contents, ms_names_kind axis, axis_place place,
                           const ms_observer *observer, ms_error *error) {
    ms_stored_vector index = {.hierarchy = contents->hierarchy,
                              .length = ms_contents_length(contents, axis)};
    const char *title = NULL;
    for (; *place.names && !contents->names[axis]; place.names++) {
        title = *place.names;
        index.path = ms_path_below(place.group, title);
        MS_TRY(ms_stored_names_open(&index, observer, &contents->names[axis], error));
    }
    if (!place.has_table)
        return MS_OK;
    const bool loom = contents->format == MS_FORMAT_LOOM;
    ms_table_builder builder = {0};
    const ms_status status = ms_stored_columns_add(
        contents->hierarchy, place.group, index.length, index.path.text,
        loom ? NULL : WORDS("id", "gene_ids", "feature_type", "feature_types"), &builder, error);
    return ms_table_builder_end(&builder, loom && contents->names[axis] ? title : NULL, status,
                                &contents->tables[axis], error);
}

/* Before version 3, Cell Ranger had no group of features. */
static ms_status open_genes(ms_contents *contents, const ms_observer *observer, ms_error *error) {
    const char *member = contents->members.data;
    const ms_stored_vector ids = {.hierarchy = contents->hierarchy,
                                  .length = ms_contents_length(contents, MS_ROW_NAMES),
                                  .path = ms_path_below(member, "genes")};
    MS_TRY(open_axis(contents, MS_ROW_NAMES, (axis_place){member, WORDS("gene_names"), false},
                     observer, error));
    if (!ms_hierarchy_kind_at(ids.hierarchy, ids.path.text))
        return MS_OK;
    ms_table_builder builder = {0};
    ms_column *column = NULL;
    MS_TRY(ms_stored_column_open(&ids, &column, error));
    ms_table_builder_add(&builder, "gene_ids", column);
    return ms_table_builder_end(&builder, NULL, MS_OK, &contents->tables[MS_ROW_NAMES], error);
}

static ms_status open_10x(ms_contents *contents, const ms_observer *observer, ms_error *error) {
    const char *member = contents->members.data;
    const ms_node_path features = ms_path_below(member, "features");
    MS_TRY(ms_hierarchy_kind_at(contents->hierarchy, features.text)
               ? open_axis(contents, MS_ROW_NAMES, (axis_place){features.text, WORDS("name"), true},
                           observer, error)
               : open_genes(contents, observer, error));
    MS_TRY(open_axis(contents, MS_COLUMN_NAMES, (axis_place){member, WORDS("barcodes"), false},
                     observer, error));
    contents->cells_are_columns = contents->names[MS_COLUMN_NAMES];
    return MS_OK;
}

/* The format has no index. These are the titles that loompy, scanpy and Seurat give the names. */
static ms_status open_loom(ms_contents *contents, const ms_observer *observer, ms_error *error) {
    contents->cells_are_columns = true;
    MS_TRY(open_axis(
        contents, MS_ROW_NAMES,
        (axis_place){"row_attrs",
                     WORDS("Gene", "var_names", "gene_name", "gene_names", "Accession", "gene_id"),
                     true},
        observer, error));
    return open_axis(
        contents, MS_COLUMN_NAMES,
        (axis_place){"col_attrs", WORDS("CellID", "obs_names", "barcode", "cell_names"), true},
        observer, error);
}

static ms_status open_matrix(const ms_reading *reading, ms_h5_file *file, ms_contents *contents,
                             ms_error *error) {
    MS_TRY(ms_h5_hierarchy_open(file, &contents->hierarchy, error));
    MS_TRY(find_format(file, contents, error));
    note_elements(contents);
    MS_TRY(ms_anndata_for_each_group(contents->hierarchy, list_members,
                                     &(listing){file, "", &contents->members}, error));
    const ms_format format = contents->format;
    MS_TRY(ms_contents_choose(contents, reading->member,
                              format == MS_FORMAT_H5AD   ? "X"
                              : format == MS_FORMAT_LOOM ? "matrix"
                                                         : NULL,
                              error));
    if (format == MS_FORMAT_H5AD)
        return ms_anndata_open(contents, &reading->observer, error);
    MS_TRY(
        ms_stored_matrix_open(contents->hierarchy, contents->members.data, contents, NULL, error));
    return (format == MS_FORMAT_LOOM ? open_loom : open_10x)(contents, &reading->observer, error);
}

ms_status ms_h5_read(ms_reading *reading, ms_contents *contents, ms_error *error) {
    if (reading->store.bytes.size == 0)
        return ms_fail(error, MS_ERROR_FORMAT, "HDF5 cannot open it: it is empty");
    if (!reading->store.bytes.verbatim)
        return ms_fail(
            error, MS_ERROR_UNSUPPORTED,
            "HDF5 is read in place, so it cannot come through a pipe or be compressed as a whole");
    MS_TRY(ms_hdf5_load(error));
    ms_h5_file *file = NULL;
    MS_TRY(ms_h5_file_open(&reading->store.bytes, reading->observer.name, &file, error));
    const ms_status status = open_matrix(reading, file, contents, error);
    contents->stamp = ms_h5_file_stamp(file);
    ms_h5_file_release(file);
    return status;
}
