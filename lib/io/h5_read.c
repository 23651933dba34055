/* Matrices in HDF5: AnnData's and 10x Genomics'. Both keep a sparse matrix as a group of `data`,
 * `indices` and `indptr`. Only the last is read at once. */
#include "base/arrays.h"
#include "io/formats.h"
#include "io/h5.h"

#include <stdio.h>
#include <stdlib.h>

enum { PATH_BYTES = 512 };

typedef struct {
    hid_t values, columns; /* these keep the file open; the second only for sparse rows */
    ms_dtype dtype;
    ms_heap offsets;
    char name[PATH_BYTES];
} h5_rows;

typedef struct {
    hid_t file;
    char paths[2][PATH_BYTES]; /* of the row and the column names */
} h5_axes;

static ms_status read_rows(void *state, int64_t first_row, int64_t rows, int64_t *columns,
                           void *values, ms_error *error) {
    const h5_rows *self = state;
    const int64_t *offsets = (const int64_t *)self->offsets.data;
    const int64_t first = offsets ? offsets[first_row] : first_row;
    const int64_t count = offsets ? offsets[first_row + rows] - first : rows;
    ms_h5_enter();
    ms_status status = ms_h5_read_rows(self->values, first, count, self->dtype, values, error);
    if (status == MS_OK && offsets)
        status = ms_h5_read_rows(self->columns, first, count, MS_I64, columns, error);
    ms_h5_leave();
    if (status != MS_OK)
        ms_error_prefix(error, "%s: ", self->name);
    return status;
}

static void close_rows(void *state) {
    h5_rows *self = state;
    ms_h5_enter();
    ms_h5_close(self->values);
    ms_h5_close(self->columns);
    ms_h5_leave();
    ms_heap_free(&self->offsets);
    free(self);
}

static ms_status read_names(void *state, ms_names_kind kind, ms_names **names, ms_error *error) {
    const h5_axes *self = state;
    if (kind > MS_COLUMN_NAMES || !self->paths[kind][0])
        return MS_OK;
    ms_h5_enter();
    const ms_status status = ms_h5_read_names(self->file, self->paths[kind], names, error);
    ms_h5_leave();
    return status;
}

static void close_axes(void *state) {
    ms_h5_enter();
    ms_h5_close(((h5_axes *)state)->file);
    ms_h5_leave();
    free(state);
}

static bool is_matrix(hid_t group, const char *path) {
    hsize_t lengths[H5S_MAX_RANK];
    const hid_t object = H5Oopen(group, path, H5P_DEFAULT);
    const bool found = H5Iget_type(object) == H5I_GROUP ? ms_h5_has(object, "indptr")
                                                        : ms_h5_shape(object, lengths) == 2;
    ms_h5_close(object);
    return found;
}

typedef struct {
    const char *folder; /* "" or ends with a slash */
    ms_heap *members;
} listing;

static herr_t list_member(hid_t group, const char *name, const H5L_info_t *link, void *state) {
    const listing *list = state;
    if (link->type != H5L_TYPE_EXTERNAL && is_matrix(group, name)) {
        ms_heap_add_text(list->members, list->folder);
        ms_heap_add_name(list->members, ms_text_of(name));
    }
    return 0;
}

static void list_members(hid_t file, ms_heap *members) {
    static const char *const folders[] = {"",      "layers/", "raw/", "obsm/",
                                          "varm/", "obsp/",   "varp/"};
    for (size_t k = 0; k < sizeof folders / sizeof *folders; k++)
        (void)H5Literate_by_name(file, k == 0 ? "/" : folders[k], H5_INDEX_NAME, H5_ITER_INC, NULL,
                                 list_member, &(listing){folders[k], members}, H5P_DEFAULT);
}

/* In an attribute of either age of AnnData, or in 10x's dataset. */
static bool read_shape(hid_t group, int64_t shape[2]) {
    const hid_t attribute =
        H5Aopen(group, H5Aexists(group, "shape") > 0 ? "shape" : "h5sparse_shape", H5P_DEFAULT);
    const hid_t space = H5Aget_space(attribute), dataset = ms_h5_open_dataset(group, "shape");
    hsize_t lengths[H5S_MAX_RANK];
    const bool found = attribute >= 0
                           ? H5Sget_simple_extent_npoints(space) == 2 &&
                                 H5Aread(attribute, H5T_NATIVE_INT64, shape) >= 0
                           : ms_h5_shape(dataset, lengths) == 1 && lengths[0] == 2 &&
                                 ms_h5_read_rows(dataset, 0, 2, MS_I64, shape, NULL) == MS_OK;
    ms_h5_close(dataset);
    ms_h5_close(space);
    ms_h5_close(attribute);
    return found;
}

static bool holds_integers(hid_t dataset) {
    const hid_t type = H5Dget_type(dataset);
    const bool integers = H5Tget_class(type) == H5T_INTEGER;
    ms_h5_close(type);
    return integers;
}

static int64_t length_of(hid_t dataset) {
    hsize_t lengths[H5S_MAX_RANK];
    return ms_h5_shape(dataset, lengths) == 1 ? (int64_t)lengths[0] : -1;
}

static ms_status read_offsets(hid_t offsets, int64_t rows, h5_rows *self, ms_error *error) {
    if (length_of(offsets) != rows + 1 || length_of(self->values) < 0 ||
        length_of(self->columns) < 0)
        return ms_fail(error, MS_ERROR_FORMAT,
                       "the arrays of the sparse matrix do not fit its shape");
    if (!holds_integers(offsets) ||
        (length_of(self->columns) > 0 && !holds_integers(self->columns)))
        return ms_fail(error, MS_ERROR_FORMAT, "its indptr and indices are not both integers");
    MS_TRY(ms_h5_check_whole(offsets, error));
    MS_TRY(ms_h5_check_lazy(self->columns, error));
    if (!ms_heap_resize(&self->offsets, rows + 1, sizeof(int64_t)))
        return ms_fail_no_memory(error);
    return ms_h5_read_rows(offsets, 0, rows + 1, MS_I64, self->offsets.data, error);
}

static ms_status open_sparse(hid_t group, h5_rows *self, ms_contents *contents, ms_error *error) {
    int64_t shape[2];
    if (!read_shape(group, shape))
        return ms_fail(error, MS_ERROR_FORMAT, "the sparse matrix has no shape");
    MS_TRY(ms_shape_check(shape[0], shape[1], error));
    contents->turned = strncmp(ms_h5_attribute(group, ".", "encoding-type").text, "csr", 3) != 0 &&
                       strcmp(ms_h5_attribute(group, ".", "h5sparse_format").text, "csr") != 0;
    const int64_t rows = contents->rows = shape[contents->turned];
    contents->cols = shape[!contents->turned];
    self->values = ms_h5_open_dataset(group, "data");
    self->columns = ms_h5_open_dataset(group, "indices");
    const hid_t offsets = ms_h5_open_dataset(group, "indptr");
    const ms_status status = read_offsets(offsets, rows, self, error);
    ms_h5_close(offsets);
    MS_TRY(status);
    if (ms_index_load(self->offsets.data, 8, rows) >
        ms_min(length_of(self->values), length_of(self->columns)))
        return ms_fail(error, MS_ERROR_FORMAT, "its offsets point past the end of its entries");
    return MS_OK;
}

static ms_status open_rows(const ms_reading *reading, hid_t file, ms_contents *contents,
                           ms_error *error) {
    h5_rows *self = calloc(1, sizeof *self);
    if (!self)
        return ms_fail_no_memory(error);
    (void)snprintf(self->name, sizeof self->name, "%s", reading->audience.name);
    contents->holding = MS_HELD_SOURCE;
    contents->source = (ms_row_source){
        .size = sizeof contents->source, .read = read_rows, .close = close_rows, .state = self};
    const hid_t group = H5Gopen2(file, contents->members.data, H5P_DEFAULT);
    hsize_t lengths[H5S_MAX_RANK] = {0};
    if (group >= 0) {
        const ms_status status = open_sparse(group, self, contents, error);
        ms_h5_close(group);
        MS_TRY(status);
    } else {
        self->values = ms_h5_open_dataset(file, contents->members.data);
        (void)ms_h5_shape(self->values, lengths);
        contents->rows = (int64_t)lengths[0];
        contents->cols = (int64_t)lengths[1];
    }
    MS_TRY(ms_h5_dtype(self->values, &self->dtype, &contents->boolean, error));
    MS_TRY(ms_h5_check_lazy(self->values, error));
    MS_TRY(ms_shape_check(contents->rows, contents->cols, error));
    contents->source.rows = contents->rows;
    contents->source.cols = contents->cols;
    contents->source.dtype = contents->dtype = self->dtype;
    contents->source.offsets = (const int64_t *)self->offsets.data;
    return MS_OK;
}

static void find_anndata_names(const char *member, h5_axes *axes) {
    static const struct {
        const char *prefix, *rows, *cols;
    } places[] = {{"raw/", "obs", "raw/var"}, {"raw.", "obs", "raw.var"}, {"obsm/", "obs", ""},
                  {"varm/", "var", ""},       {"obsp/", "obs", "obs"},    {"varp/", "var", "var"},
                  {"", "obs", "var"}};
    size_t k = 0;
    while (strncmp(member, places[k].prefix, strlen(places[k].prefix)) != 0)
        k++;
    (void)snprintf(axes->paths[MS_ROW_NAMES], PATH_BYTES, "%s", places[k].rows);
    (void)snprintf(axes->paths[MS_COLUMN_NAMES], PATH_BYTES, "%s", places[k].cols);
}

static void find_10x_names(const char *member, h5_axes *axes) {
    (void)snprintf(axes->paths[MS_ROW_NAMES], PATH_BYTES, "%s/features/name", member);
    if (!ms_h5_has(axes->file, axes->paths[MS_ROW_NAMES]))
        (void)snprintf(axes->paths[MS_ROW_NAMES], PATH_BYTES, "%s/gene_names", member);
    (void)snprintf(axes->paths[MS_COLUMN_NAMES], PATH_BYTES, "%s/barcodes", member);
}

static ms_status open_matrix(const ms_reading *reading, h5_axes *axes, ms_contents *contents,
                             ms_error *error) {
    axes->file = ms_h5_open_file(reading->path);
    if (axes->file < 0)
        return ms_fail(error, MS_ERROR_FORMAT,
                       "HDF5 cannot open it: it is damaged, cut short or being written");
    const bool anndata = ms_h5_has(axes->file, "obs") || ms_h5_has(axes->file, "X");
    contents->format = anndata ? MS_FORMAT_H5AD : MS_FORMAT_10X;
    list_members(axes->file, &contents->members);
    MS_TRY(ms_contents_choose(contents, reading->member, anndata ? "X" : NULL, error));
    (anndata ? find_anndata_names : find_10x_names)(contents->members.data, axes);
    return open_rows(reading, axes->file, contents, error);
}

ms_status ms_h5_read(ms_reading *reading, ms_contents *contents, ms_error *error) {
    if (!reading->bytes.mapping && reading->bytes.size > 0)
        return ms_fail(
            error, MS_ERROR_UNSUPPORTED,
            "HDF5 is read in place, so it cannot come through a pipe or be compressed as a whole");
    ms_bytes_free(&reading->bytes);
    h5_axes *axes = calloc(1, sizeof *axes);
    if (!axes)
        return ms_fail_no_memory(error);
    contents->read_names = read_names;
    contents->close_names = close_axes;
    contents->names_state = axes;
    ms_h5_enter();
    const ms_status status = open_matrix(reading, axes, contents, error);
    ms_h5_leave();
    return status;
}
