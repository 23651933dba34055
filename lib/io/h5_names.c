/* Strings in HDF5, and the ways in which versions of AnnData have kept names. */
#include "io/h5.h"

#include <stdio.h>

/* The type of the strings in `stored`, which are its member `field` if it is a record. */
static hid_t string_type(hid_t stored, const char *field) {
    const hid_t type =
        field ? H5Tget_member_type(stored, (unsigned)H5Tget_member_index(stored, field))
              : H5Tcopy(stored);
    if (H5Tget_class(type) == H5T_STRING)
        return type;
    ms_h5_close(type);
    return H5I_INVALID_HID;
}

bool ms_h5_read_strings(hid_t holder, const char *field, ms_heap *names) {
    const bool attribute = H5Iget_type(holder) == H5I_ATTR;
    const hid_t stored = attribute ? H5Aget_type(holder) : H5Dget_type(holder);
    const hid_t space = attribute ? H5Aget_space(holder) : H5Dget_space(holder);
    const hid_t string = string_type(stored, field);
    const bool varying = H5Tis_variable_str(string) > 0;
    const int64_t count = H5Sget_simple_extent_npoints(space),
                  size = varying ? (int64_t)sizeof(char *) : (int64_t)H5Tget_size(string);
    const hid_t wanted = field ? H5Tcreate(H5T_COMPOUND, (size_t)size) : H5Tcopy(string);
    ms_heap raw = {0};
    const bool done =
        string >= 0 && count >= 0 && (!field || H5Tinsert(wanted, field, 0, string) >= 0) &&
        ms_heap_resize(&raw, count, size) &&
        (attribute ? H5Aread(holder, wanted, raw.data)
                   : H5Dread(holder, wanted, H5S_ALL, H5S_ALL, H5P_DEFAULT, raw.data)) >= 0;
    for (int64_t k = 0; done && k < count; k++) {
        char *own = varying ? ((char **)raw.data)[k] : NULL;
        ms_heap_add_name(names, varying
                                    ? ms_text_of(own ? own : "")
                                    : (ms_text){raw.data + k * size, raw.data + (k + 1) * size});
        (void)H5free_memory(own);
    }
    ms_heap_free(&raw);
    ms_h5_close(wanted);
    ms_h5_close(string);
    ms_h5_close(space);
    ms_h5_close(stored);
    return done;
}

ms_h5_word ms_h5_attribute(hid_t file, const char *path, const char *name) {
    const hid_t attribute = H5Aopen_by_name(file, path, name, H5P_DEFAULT, H5P_DEFAULT);
    ms_heap strings = {0};
    ms_h5_word word = {""};
    if (attribute >= 0 && ms_h5_read_strings(attribute, NULL, &strings) && strings.bytes > 0)
        (void)snprintf(word.text, sizeof word.text, "%s", strings.data);
    ms_heap_free(&strings);
    ms_h5_close(attribute);
    return word;
}

static bool read_dataset(hid_t group, const char *path, const char *field, ms_heap *names) {
    const hid_t dataset = ms_h5_open_dataset(group, path);
    const bool done = dataset >= 0 && ms_h5_read_strings(dataset, field, names);
    ms_h5_close(dataset);
    return done;
}

/* Plain strings, or a group of strings that may be missing. */
static bool read_column(hid_t group, const char *path, ms_heap *names) {
    const hid_t column = H5Gopen2(group, path, H5P_DEFAULT);
    const bool done = column >= 0 ? read_dataset(column, "values", NULL, names)
                                  : read_dataset(group, path, NULL, names);
    ms_h5_close(column);
    return done;
}

static bool read_categorical(hid_t table, const char *path, ms_heap *names) {
    const hid_t column = H5Gopen2(table, path, H5P_DEFAULT),
                codes = ms_h5_open_dataset(column, "codes");
    hsize_t lengths[H5S_MAX_RANK];
    ms_heap strings = {0}, picks = {0};
    ms_names *categories = NULL;
    const bool done =
        ms_h5_shape(codes, lengths) == 1 && read_column(column, "categories", &strings) &&
        ms_names_adopt(&strings, &categories, NULL) == MS_OK &&
        ms_heap_resize(&picks, (int64_t)lengths[0], sizeof(int64_t)) &&
        ms_h5_read_rows(codes, 0, (int64_t)lengths[0], MS_I64, picks.data, NULL) == MS_OK;
    for (hsize_t k = 0; done && k < lengths[0]; k++) {
        const char *name = ms_names_get(categories, ((const int64_t *)picks.data)[k]);
        ms_heap_add_name(names, ms_text_of(name ? name : ""));
    }
    ms_names_destroy(categories);
    ms_heap_free(&strings);
    ms_heap_free(&picks);
    ms_h5_close(codes);
    ms_h5_close(column);
    return done;
}

/* A table is a group that names its index, or before AnnData 0.7 a dataset of records. */
ms_status ms_h5_read_names(hid_t file, const char *path, ms_names **names, ms_error *error) {
    const ms_h5_word index = ms_h5_attribute(file, path, "_index");
    const hid_t table = H5Gopen2(file, path, H5P_DEFAULT);
    ms_heap heap = {0};
    const bool found =
        table >= 0
            ? read_column(table, index.text, &heap) || read_categorical(table, index.text, &heap)
            : read_dataset(file, path, NULL, &heap) || read_dataset(file, path, "index", &heap);
    ms_h5_close(table);
    return found ? ms_names_adopt(&heap, names, error) : MS_OK;
}
