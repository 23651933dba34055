/* Strings in HDF5, and the ways in which versions of AnnData have kept names. */
#include "io/formats/hdf5/h5_names.h"

#include "io/formats/hdf5/h5_storage.h"
#include "io/store/limits.h"

#include <stdio.h>
#include <stdlib.h>

/* A search for names. Finding none is no failure, but meeting a limit is. */
typedef struct {
    int64_t file_bytes, taken_bytes;
    const ms_h5_span *span; /* NULL while a whole dataset is wanted */
    ms_buffer pointers;     /* to the strings that HDF5 has asked room for */
    ms_status status;
    ms_error *error;
} search;

/* Many names may refer to one long string, so each copy counts. */
static bool afford(search *self, size_t bytes) {
    self->taken_bytes += (int64_t)bytes;
    if (self->status == MS_OK)
        self->status =
            ms_check_expansion("its names", self->file_bytes, self->taken_bytes, self->error);
    return self->status == MS_OK;
}

static void *allocate_string(size_t bytes, void *state) {
    search *self = state;
    void *string = afford(self, bytes) && ms_buffer_room(&self->pointers, sizeof string)
                       ? malloc(bytes)
                       : NULL;
    if (string)
        ms_buffer_add(&self->pointers, &string, sizeof string);
    else if (self->status == MS_OK)
        self->status = ms_fail_no_memory(self->error);
    return string;
}

static void leave_string(void *string, void *state) {
    (void)string, (void)state;
}

static void free_strings(search *self) {
    for (size_t k = 0; k < (size_t)self->pointers.bytes / sizeof(void *); k++)
        free(((void **)self->pointers.data)[k]);
    ms_buffer_free(&self->pointers);
}

static bool may_read(search *self, hid_t dataset) {
    if (dataset >= 0 && self->status == MS_OK)
        self->status = ms_h5_check_whole(dataset, self->error);
    return dataset >= 0 && self->status == MS_OK;
}

static bool has_length(search *self, int64_t length) {
    if (self->span && self->status == MS_OK && length != self->span->length)
        self->status =
            ms_fail(self->error, MS_ERROR_FORMAT,
                    "it has %" PRId64 " names for an axis of %" PRId64, length, self->span->length);
    return self->status == MS_OK;
}

/* Selects the search's span of a dataset's space, along its longest axis. Returns how many strings
 * that is, or -1. */
static int64_t select_span(search *self, hid_t space) {
    hsize_t lengths[H5S_MAX_RANK], starts[H5S_MAX_RANK] = {0};
    const int64_t all = H5Sget_simple_extent_npoints(space);
    const int axes = H5Sget_simple_extent_dims(space, lengths, NULL);
    if (!self || !self->span || all < 0)
        return all;
    if (!has_length(self, all))
        return -1;
    if (self->span->count == all || self->span->count == 0)
        return self->span->count;
    for (int k = 0; k < axes; k++) {
        if (lengths[k] == (hsize_t)all) {
            starts[k] = (hsize_t)self->span->first;
            lengths[k] = (hsize_t)self->span->count;
            return H5Sselect_hyperslab(space, H5S_SELECT_SET, starts, NULL, lengths, NULL) >= 0
                       ? self->span->count
                       : -1;
        }
    }
    return -1;
}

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

/* Adds the strings of a dataset as names, or with no search the one of an attribute. */
static bool read_strings(search *self, hid_t holder, const char *field, ms_buffer *names) {
    const bool attribute = !self;
    const hid_t stored = attribute ? H5Aget_type(holder) : H5Dget_type(holder);
    const hid_t space = attribute ? H5Aget_space(holder) : H5Dget_space(holder);
    const hid_t string = string_type(stored, field);
    const bool varying = H5Tis_variable_str(string) > 0;
    const int64_t count = string >= 0 ? select_span(self, space) : -1,
                  size = varying ? (int64_t)sizeof(char *) : (int64_t)H5Tget_size(string);
    const hid_t wanted = field ? H5Tcreate(H5T_COMPOUND, (size_t)size) : H5Tcopy(string);
    const hid_t properties = H5Pcreate(H5P_DATASET_XFER);
    const hid_t in_memory = H5Screate_simple(1, &(hsize_t){(hsize_t)ms_max(count, 0)}, NULL);
    (void)H5Pset_vlen_mem_manager(properties, allocate_string, self, leave_string, NULL);
    ms_buffer raw = {0};
    const bool done = string >= 0 && (attribute ? count == 1 : count >= 0) &&
                      (!field || H5Tinsert(wanted, field, 0, string) >= 0) &&
                      ms_buffer_resize(&raw, count, size) &&
                      (count == 0 || (attribute ? H5Aread(holder, wanted, raw.data)
                                                : H5Dread(holder, wanted, in_memory, space,
                                                          properties, raw.data)) >= 0);
    for (int64_t k = 0; done && k < count; k++) {
        char *own = varying ? ((char **)raw.data)[k] : NULL;
        ms_buffer_add_name(names, varying
                                      ? ms_text_of(own ? own : "")
                                      : (ms_text){raw.data + k * size, raw.data + (k + 1) * size});
        if (attribute)
            (void)H5free_memory(own);
    }
    if (self)
        free_strings(self);
    ms_h5_close(in_memory);
    ms_h5_close(properties);
    ms_buffer_free(&raw);
    ms_h5_close(wanted);
    ms_h5_close(string);
    ms_h5_close(space);
    ms_h5_close(stored);
    return done;
}

ms_h5_word ms_h5_attribute(hid_t file, const char *path, const char *name) {
    const hid_t attribute = H5Aopen_by_name(file, path, name, H5P_DEFAULT, H5P_DEFAULT);
    ms_buffer strings = {0};
    ms_h5_word word = {""};
    if (attribute >= 0 && read_strings(NULL, attribute, NULL, &strings) && strings.bytes > 0)
        (void)snprintf(word.text, sizeof word.text, "%s", strings.data);
    ms_buffer_free(&strings);
    ms_h5_close(attribute);
    return word;
}

static bool read_dataset(search *self, hid_t group, const char *path, const char *field,
                         ms_buffer *names) {
    const hid_t dataset = ms_h5_open_dataset(group, path);
    const bool done = may_read(self, dataset) && read_strings(self, dataset, field, names);
    ms_h5_close(dataset);
    return done;
}

/* Plain strings, or a group of strings that may be missing. */
static bool read_column(search *self, hid_t group, const char *path, ms_buffer *names) {
    const hid_t column = H5Gopen2(group, path, H5P_DEFAULT);
    const bool done = column >= 0 ? read_dataset(self, column, "values", NULL, names)
                                  : read_dataset(self, group, path, NULL, names);
    ms_h5_close(column);
    return done;
}

static bool read_categorical(search *self, hid_t table, const char *path, ms_buffer *names) {
    const hid_t column = H5Gopen2(table, path, H5P_DEFAULT),
                codes = ms_h5_open_dataset(column, "codes");
    hsize_t lengths[H5S_MAX_RANK];
    ms_buffer strings = {0}, picks = {0};
    ms_names *categories = NULL;
    const ms_h5_span *span = self->span;
    bool done = ms_h5_shape(codes, lengths) == 1 && may_read(self, codes) &&
                has_length(self, (int64_t)lengths[0]);
    self->span = NULL;
    done = done && read_column(self, column, "categories", &strings) &&
           ms_names_adopt(&strings, &categories, NULL) == MS_OK &&
           ms_buffer_resize(&picks, span->count, sizeof(int64_t)) &&
           ms_h5_read_rows(codes, span->first, span->count, MS_I64, picks.data, NULL) == MS_OK;
    self->span = span;
    for (int64_t k = 0; done && k < span->count; k++) {
        const char *name = ms_names_get(categories, ((const int64_t *)picks.data)[k]);
        const ms_text text = ms_text_of(name ? name : "");
        ms_buffer_add_name(names, text);
        done = afford(self, (size_t)ms_text_length(text));
    }
    ms_names_destroy(categories);
    ms_buffer_free(&strings);
    ms_buffer_free(&picks);
    ms_h5_close(codes);
    ms_h5_close(column);
    return done;
}

/* A table is a group that names its index, or before AnnData 0.7 a dataset of records. */
ms_status ms_h5_read_names(hid_t file, const char *path, ms_h5_span span, ms_names **names,
                           ms_error *error) {
    const ms_h5_word index = ms_h5_attribute(file, path, "_index");
    const hid_t table = H5Gopen2(file, path, H5P_DEFAULT);
    search self = {.file_bytes = ms_h5_file_bytes(file), .span = &span, .error = error};
    ms_buffer buffer = {0};
    const bool found = table >= 0 ? read_column(&self, table, index.text, &buffer) ||
                                        read_categorical(&self, table, index.text, &buffer)
                                  : read_dataset(&self, file, path, NULL, &buffer) ||
                                        read_dataset(&self, file, path, "index", &buffer);
    ms_h5_close(table);
    if (found)
        return ms_names_adopt(&buffer, names, error);
    ms_buffer_free(&buffer);
    return self.status;
}
