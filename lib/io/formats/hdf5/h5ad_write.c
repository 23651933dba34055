/* AnnData: `X`, and the names as the indices of `obs` and `var`. */
#include "io/formats/formats.h"
#include "io/formats/hdf5/h5_access.h"

/* Names that are written at a time, and more than the room that all but the arrays takes. */
enum { NAMES_PER_STEP = 1 << 16, FRAME_BYTES = 1 << 17 };

typedef struct {
    const ms_writing *writing;
    hid_t file, values, columns, offsets;
    int64_t entries; /* so far */
} arrays;

static ms_status check(const ms_writing *writing, bool succeeded, ms_error *error) {
    return succeeded ? MS_OK
                     : ms_fail(error, MS_ERROR_IO,
                               "cannot write %s: HDF5 failed; is the disk full?", writing->path);
}

static hid_t utf8_type(void) {
    const hid_t type = H5Tcopy(H5T_C_S1);
    (void)H5Tset_size(type, H5T_VARIABLE);
    (void)H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

/* Takes over the type. A count of -1 makes a scalar. */
static bool set_attribute(hid_t object, const char *name, hid_t type, int64_t count,
                          const void *data) {
    const hid_t space =
        count < 0 ? H5Screate(H5S_SCALAR) : H5Screate_simple(1, &(hsize_t){(hsize_t)count}, NULL);
    const hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    const bool done = attribute >= 0 && (count == 0 || H5Awrite(attribute, type, data) >= 0);
    ms_h5_close(attribute);
    ms_h5_close(space);
    ms_h5_close(type);
    return done;
}

static bool set_encoding(hid_t object, const char *kind, const char *version) {
    return set_attribute(object, "encoding-type", utf8_type(), -1, &kind) &&
           set_attribute(object, "encoding-version", utf8_type(), -1, &version);
}

/* Takes over the type. A width of -1 makes one axis. */
static hid_t create_dataset(hid_t group, const char *name, hid_t type, int64_t length,
                            int64_t width) {
    const hid_t space =
        H5Screate_simple(width < 0 ? 1 : 2, (hsize_t[]){(hsize_t)length, (hsize_t)width}, NULL);
    const hid_t dataset =
        H5Dcreate2(group, name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    ms_h5_close(space);
    ms_h5_close(type);
    return dataset;
}

/* AnnData numbers an axis that has no names. */
static bool write_names(hid_t index, const ms_names *names, int64_t first, int64_t count) {
    ms_buffer numbers = {0}, strings = {0};
    char *text = ms_buffer_resize(&numbers, names ? 0 : count, MS_VALUE_TEXT_BYTES);
    const char **pointers = text ? ms_buffer_resize(&strings, count, sizeof *pointers) : NULL;
    for (int64_t k = 0; pointers && k < count; k++) {
        pointers[k] = names ? ms_names_get(names, first + k) : text;
        if (!names)
            text += ms_value_format(&(int64_t){first + k}, MS_I64, 0, text) + 1;
    }
    const hsize_t start = (hsize_t)first, length = (hsize_t)count;
    const hid_t type = utf8_type(), on_disk = H5Dget_space(index),
                in_memory = H5Screate_simple(1, &length, NULL);
    const bool done =
        pointers &&
        H5Sselect_hyperslab(on_disk, H5S_SELECT_SET, &start, NULL, &length, NULL) >= 0 &&
        H5Dwrite(index, type, in_memory, on_disk, H5P_DEFAULT, pointers) >= 0;
    ms_h5_close(in_memory);
    ms_h5_close(on_disk);
    ms_h5_close(type);
    ms_buffer_free(&strings);
    ms_buffer_free(&numbers);
    return done;
}

static ms_status fill_index(const arrays *out, const char *path, const ms_names *names,
                            int64_t length, ms_error *error) {
    for (int64_t first = 0; first < length; first += NAMES_PER_STEP) {
        ms_h5_enter();
        const hid_t index = H5Dopen2(out->file, path, H5P_DEFAULT);
        const bool done = write_names(index, names, first, ms_min(length - first, NAMES_PER_STEP));
        ms_h5_close(index);
        ms_h5_leave();
        MS_TRY(check(out->writing, done, error));
        MS_TRY(ms_report_progress(&out->writing->observer, 0, out->writing->info.rows, error));
    }
    return MS_OK;
}

/* At most. A name has a reference, a header and padding, in a heap whose pieces may be half
 * full. */
static int64_t names_bytes(const ms_names *names, int64_t length) {
    int64_t bytes = ms_times(length, names ? 64 : 56);
    for (int64_t k = 0; k < ms_names_count(names); k++)
        bytes += 2 * (int64_t)strlen(ms_names_get(names, k));
    return bytes;
}

/* SciPy wants the columns and the offsets alike. */
static ms_dtype index_type_for(int64_t nnz) {
    return nnz <= INT32_MAX ? MS_I32 : MS_I64;
}

static int64_t file_bytes(const ms_writing *writing, ms_dtype dtype, int64_t nnz) {
    const int64_t rows = writing->info.rows, cols = writing->info.cols,
                  index_width = ms_width(index_type_for(nnz));
    return FRAME_BYTES + names_bytes(writing->options.row_names, rows) +
           names_bytes(writing->options.column_names, cols) +
           (writing->info.layout == MS_DENSE
                ? ms_times(rows, cols * ms_width(dtype))
                : ms_times(rows, index_width) + ms_times(nnz, index_width + ms_width(dtype)));
}

static bool create_table(hid_t file, const char *name, int64_t length) {
    const hid_t table = H5Gcreate2(file, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    const hid_t index = create_dataset(table, "_index", utf8_type(), length, -1);
    const bool done = set_encoding(table, "dataframe", "0.2.0") &&
                      set_attribute(table, "_index", utf8_type(), -1, &(const char *){"_index"}) &&
                      set_attribute(table, "column-order", ms_h5_type(MS_F64), 0, NULL) &&
                      set_encoding(index, "string-array", "0.2.0");
    ms_h5_close(index);
    ms_h5_close(table);
    return done;
}

static bool put_band(arrays *out, const ms_band *band) {
    int64_t *offsets = band->view.offsets;
    if (!offsets)
        return ms_h5_write_rows(out->values, band->first_row, band->rows, band->dtype,
                                band->view.values);
    const int64_t first = out->entries;
    out->entries += band->nnz;
    for (int64_t k = 0; k <= band->rows; k++)
        offsets[k] += first;
    return ms_h5_write_rows(out->offsets, band->first_row, band->rows + 1, MS_I64, offsets) &&
           ms_h5_write_rows(out->columns, first, band->nnz, MS_I32, band->view.columns) &&
           ms_h5_write_rows(out->values, first, band->nnz, band->dtype, band->view.values);
}

static ms_status write_band(const ms_band *band, void *state, ms_error *error) {
    arrays *out = state;
    ms_h5_enter();
    const bool done = put_band(out, band);
    ms_h5_leave();
    return check(out->writing, done, error);
}

static bool begin_dense(arrays *out, ms_dtype dtype) {
    const ms_matrix_info *info = &out->writing->info;
    out->values = create_dataset(out->file, "X", ms_h5_type(dtype), info->rows, info->cols);
    return set_encoding(out->values, "array", "0.2.0");
}

static bool begin_sparse(arrays *out, ms_dtype dtype, int64_t nnz) {
    const ms_matrix_info *info = &out->writing->info;
    const hid_t group = H5Gcreate2(out->file, "X", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    const ms_dtype index_type = index_type_for(nnz);
    out->values = create_dataset(group, "data", ms_h5_type(dtype), nnz, -1);
    out->columns = create_dataset(group, "indices", ms_h5_type(index_type), nnz, -1);
    out->offsets = create_dataset(group, "indptr", ms_h5_type(index_type), info->rows + 1, -1);
    const bool begun =
        set_encoding(group, "csr_matrix", "0.1.0") &&
        set_attribute(group, "shape", ms_h5_type(MS_I64), 2, (int64_t[]){info->rows, info->cols}) &&
        ms_h5_write_rows(out->offsets, 0, 1, MS_I64, &out->entries);
    ms_h5_close(group);
    return begun;
}

/* The usual driver insists on the name behind a link, and the file has none yet. */
static ms_status create(arrays *out, ms_error *error) {
    ms_output *output = out->writing->sink->output;
    MS_TRY(ms_output_reserve(output, FRAME_BYTES, error));
    ms_h5_enter();
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    (void)H5Pset_fapl_stdio(access);
    out->file = H5Fcreate(ms_output_link(output), H5F_ACC_TRUNC, H5P_DEFAULT, access);
    ms_h5_close(access);
    ms_h5_leave();
    return check(out->writing, out->file >= 0, error);
}

/* Writes all but the entries. */
static ms_status begin(arrays *out, ms_dtype dtype, int64_t nnz, ms_error *error) {
    const ms_writing *writing = out->writing;
    const ms_matrix_info *info = &writing->info;
    MS_TRY(create(out, error));
    /* Only now, since creating the file emptied it. */
    MS_TRY(ms_output_reserve(writing->sink->output, file_bytes(writing, dtype, nnz), error));
    ms_h5_enter();
    const bool begun =
        set_encoding(out->file, "anndata", "0.1.0") && create_table(out->file, "obs", info->rows) &&
        create_table(out->file, "var", info->cols) &&
        (info->layout == MS_DENSE ? begin_dense(out, dtype) : begin_sparse(out, dtype, nnz));
    ms_h5_leave();
    MS_TRY(check(writing, begun, error));
    MS_TRY(fill_index(out, "obs/_index", writing->options.row_names, info->rows, error));
    return fill_index(out, "var/_index", writing->options.column_names, info->cols, error);
}

static ms_status end(const arrays *out, ms_status status, ms_error *error) {
    ms_h5_enter();
    if (status == MS_OK)
        status = check(out->writing, H5Fflush(out->file, H5F_SCOPE_LOCAL) >= 0, error);
    ms_h5_close(out->values);
    ms_h5_close(out->columns);
    ms_h5_close(out->offsets);
    ms_h5_close(out->file);
    ms_h5_leave();
    return status;
}

ms_status ms_h5ad_write(const ms_writing *writing, ms_error *error) {
    if (ms_output_is_stream(writing->sink->output))
        return ms_fail(error, MS_ERROR_UNSUPPORTED,
                       "HDF5 is written in place, so it cannot go into a pipe");
    const bool dense = writing->info.layout == MS_DENSE;
    const ms_dtype dtype =
        (dense ? ms_portable_type : ms_portable_sparse_type)(writing->info.dtype);
    int64_t nnz = 0;
    MS_TRY(dense ? MS_OK : ms_bands_count(writing, &nnz, error));
    arrays out = {.writing = writing};
    ms_status status = begin(&out, dtype, nnz, error);
    if (status == MS_OK)
        status =
            ms_for_each_band(writing, dense ? MS_DENSE : MS_CSR, dtype, write_band, &out, error);
    return end(&out, status, error);
}
