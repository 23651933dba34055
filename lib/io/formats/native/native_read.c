/* Opening a .matslice file, and reading the rows of a dense one. */
#include "base/arrays.h"
#include "io/formats/native/native.h"

typedef struct {
    ms_native_file *file;
    int64_t row_bytes;
} dense_rows;

static ms_status fill_dense(void *state, ms_row_request *request, ms_error *error) {
    const dense_rows *self = state;
    return ms_error_in_file(
        self->file->name,
        ms_pages_read(&self->file->bytes,
                      (int64_t)sizeof(ms_native_header) + request->first_row * self->row_bytes,
                      request->rows * self->row_bytes, request->values, &request->cost, error),
        error);
}

static void close_dense(void *state) {
    ms_native_release(((dense_rows *)state)->file);
    free(state);
}

static ms_status open_dense(ms_native_file *file, int64_t *at, ms_contents *contents,
                            ms_error *error) {
    dense_rows *self = malloc(sizeof *self);
    if (!self)
        return ms_fail_no_memory(error);
    *self = (dense_rows){ms_native_share(file), contents->cols * ms_width(contents->dtype)};
    contents->source.fill = fill_dense;
    contents->source.close = close_dense;
    contents->source.state = self;
    *at += ms_times(contents->rows, self->row_bytes);
    return MS_OK;
}

static ms_status read_trailer(const ms_file_bytes *bytes, ms_native_trailer *trailer,
                              ms_error *error) {
    const int64_t length = ms_pages_length(bytes->size);
    ms_native_header header;
    MS_TRY(ms_pages_read(bytes, 0, sizeof header, &header, NULL, error));
    if (header.version != MS_NATIVE_VERSION)
        return ms_fail(error, MS_ERROR_UNSUPPORTED,
                       "it has version %" PRId64 " of the format, which needs a later matslice",
                       header.version);
    MS_TRY(ms_pages_read(bytes, length - (int64_t)sizeof *trailer, sizeof *trailer, trailer, NULL,
                         error));
    if (memcmp(trailer->magic, MS_NATIVE_MAGIC, sizeof trailer->magic) != 0 ||
        trailer->length != length)
        return ms_fail(error, MS_ERROR_FORMAT, "it is cut short");
    if (trailer->dtype < MS_F64 || trailer->dtype > MS_U8 || (uint64_t)trailer->layout > MS_CSR ||
        (uint64_t)trailer->run_count > (uint64_t)length ||
        (uint64_t)trailer->column_count > (uint64_t)length ||
        (trailer->layout == MS_DENSE && trailer->run_count > 0) ||
        ms_shape_check(trailer->rows, trailer->cols, NULL) != MS_OK)
        return ms_fail_malformed(error, "trailer");
    return MS_OK;
}

static ms_status open_parts(ms_native_file *file, ms_contents *contents, ms_error *error) {
    ms_native_trailer trailer;
    MS_TRY(read_trailer(&file->bytes, &trailer, error));
    contents->kind = MS_READ_AS_SOURCE;
    contents->source = (ms_row_source){.size = sizeof contents->source,
                                       .rows = contents->rows = trailer.rows,
                                       .cols = contents->cols = trailer.cols,
                                       .dtype = contents->dtype = (ms_dtype)trailer.dtype,
                                       .name = file->name};
    const int64_t columns_at = trailer.length - (int64_t)sizeof trailer -
                               ms_times(trailer.column_count, sizeof(ms_column_record));
    const int64_t runs_at = columns_at - ms_times(trailer.run_count, sizeof(ms_run_record));
    int64_t at = sizeof(ms_native_header);
    if (runs_at < at)
        return ms_fail_malformed(error, "trailer");
    MS_TRY(trailer.layout == MS_DENSE
               ? open_dense(file, &at, contents, error)
               : ms_native_open_runs(file, runs_at, trailer.run_count, &at, contents, error));
    MS_TRY(ms_native_open_columns(file, columns_at, trailer.column_count, &at, contents, error));
    return at == runs_at ? MS_OK : ms_fail_malformed(error, "index");
}

ms_status ms_native_read(ms_reading *reading, ms_contents *contents, ms_error *error) {
    if (!ms_bytes_begin_with(&reading->store.bytes, MS_NATIVE_MAGIC))
        return ms_fail(error, MS_ERROR_FORMAT, "it does not begin as a .matslice file does");
    const size_t name_bytes = strlen(reading->observer.name) + 1;
    ms_native_file *file = calloc(1, sizeof *file + name_bytes);
    if (!file)
        return ms_fail_no_memory(error);
    file->owners = 1;
    memcpy(file->name, reading->observer.name, name_bytes);
    ms_status status = ms_bytes_take(&reading->store.bytes, &file->bytes, error);
    if (status == MS_OK)
        status = open_parts(file, contents, error);
    ms_native_release(file);
    return status;
}
