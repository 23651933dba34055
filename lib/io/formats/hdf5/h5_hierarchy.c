#include "io/formats/hdf5/h5_hierarchy.h"

#include "io/formats/hdf5/h5_array.h"
#include "io/formats/hdf5/h5_items.h"
#include "io/formats/hdf5/h5_storage.h"

static const char *spelled(const char *path) {
    return path[0] ? path : ".";
}

static herr_t add_attribute(hid_t object, const char *name, const H5A_info_t *about, void *state) {
    ms_node *node = state;
    const hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    const hid_t type = H5Aget_type(attribute), space = H5Aget_space(attribute);
    const int axes = H5Sget_simple_extent_ndims(space);
    ms_item_list value = {ms_h5_item_type(type), H5Sget_simple_extent_npoints(space), {0}, NULL};
    if (value.type.kind != MS_OPAQUE && (axes == 0 || axes == 1) && value.count >= 0 &&
        (hsize_t)value.count <= about->data_size &&
        ms_h5_read_items(attribute, NULL, &value, NULL) == MS_OK)
        ms_node_add_attribute(node, name, &value, axes == 0 && value.count == 1);
    else
        node->has_opaque_attributes = true;
    ms_item_list_free(&value);
    ms_h5_close(space);
    ms_h5_close(type);
    ms_h5_close(attribute);
    return 0;
}

static void describe_dataset(hid_t dataset, ms_node *node) {
    hsize_t lengths[H5S_MAX_RANK];
    const int axes = ms_h5_shape(dataset, lengths);
    const hid_t type = H5Dget_type(dataset);
    node->axes = (int)ms_clamp(axes, 0, MS_MOST_AXES);
    for (int axis = 0; axis < node->axes; axis++)
        node->shape[axis] = ms_h5_capped(lengths[axis]);
    const int members =
        H5Tget_class(type) == H5T_COMPOUND && ms_h5_kind(type) != 'c' ? H5Tget_nmembers(type) : 0;
    node->records = members > 0 && axes == node->axes;
    if (!node->records)
        ms_node_add_field(node, "",
                          axes == node->axes ? ms_h5_item_type(type)
                                             : (ms_item_type){.kind = MS_OPAQUE});
    for (int k = 0; node->records && k < members; k++) {
        char *name = H5Tget_member_name(type, (unsigned)k);
        const hid_t member = H5Tget_member_type(type, (unsigned)k);
        ms_node_add_field(node, name ? name : "", ms_h5_item_type(member));
        ms_h5_close(member);
        (void)H5free_memory(name);
    }
    ms_h5_close(type);
}

/* HDF5 opens a dataset that is open already only with the same properties. */
static hid_t open_object(hid_t file, const char *path) {
    const hid_t object = H5Oopen(file, spelled(path), H5P_DEFAULT);
    return object >= 0 ? object : ms_h5_open_dataset(file, spelled(path));
}

static ms_status describe_object(hid_t file, const char *path, ms_node *node, ms_error *error) {
    const hid_t object = open_object(file, path);
    const H5I_type_t kind = H5Iget_type(object);
    node->kind = kind == H5I_GROUP ? MS_GROUP : kind == H5I_DATASET ? MS_ARRAY : MS_NO_NODE;
    if (node->kind == MS_ARRAY)
        describe_dataset(object, node);
    const bool whole =
        node->kind ? H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, NULL, add_attribute, node) >= 0
                   : object >= 0 || !ms_h5_has(file, spelled(path));
    ms_h5_close(object);
    return whole ? MS_OK
                 : ms_fail(error, MS_ERROR_FORMAT, "HDF5 cannot open %s, so it is damaged",
                           spelled(path));
}

static ms_status describe(void *state, const char *path, ms_node *node, ms_error *error) {
    const hid_t file = ms_h5_file_enter(state);
    return ms_h5_file_leave(describe_object(file, path, node, error), error);
}

static herr_t add_child(hid_t group, const char *name, const H5L_info_t *link, void *names) {
    (void)group, (void)link;
    ms_buffer_add(names, name, (int64_t)strlen(name) + 1);
    return 0;
}

static ms_status list(void *state, const char *path, ms_buffer *names, ms_error *error) {
    const hid_t group = H5Gopen2(ms_h5_file_enter(state), spelled(path), H5P_DEFAULT);
    const bool whole =
        group < 0 || H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, add_child, names) >= 0;
    ms_h5_close(group);
    return ms_h5_file_leave(whole ? MS_OK
                                  : ms_fail(error, MS_ERROR_FORMAT,
                                            "HDF5 cannot list %s, so it is damaged", spelled(path)),
                            error);
}

static ms_status read_items(void *state, const ms_array_part *part, ms_item_list *items,
                            ms_error *error) {
    const hid_t dataset = ms_h5_open_dataset(ms_h5_file_enter(state), part->path);
    ms_status status =
        (items->type.kind == MS_STRINGS ? ms_h5_check_whole : ms_h5_check_lazy)(dataset, error);
    if (status == MS_OK)
        status = ms_h5_read_items(dataset, part, items, error);
    ms_h5_close(dataset);
    return ms_h5_file_leave(status, error);
}

static ms_status open_array(void *state, const char *path, ms_array_role role, ms_array **array,
                            ms_error *error) {
    return ms_h5_array_open(state, path, role, array, error);
}

static ms_status reopen(void *state, void **other, ms_error *error) {
    (void)error;
    *other = ms_h5_file_share(state);
    return MS_OK;
}

static void close_file(void *state) {
    ms_h5_file_release(state);
}

ms_status ms_h5_hierarchy_open(ms_h5_file *file, ms_hierarchy **hierarchy, ms_error *error) {
    static const ms_hierarchy_methods methods = {describe,   list,   read_items,
                                                 open_array, reopen, close_file};
    return ms_hierarchy_open(&methods, ms_h5_file_share(file), ms_h5_file_name(file), hierarchy,
                             error);
}
