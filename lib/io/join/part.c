/* A lazy file's source is wrapped. Any other file goes through the same wrapper at once, from a
 * matrix that has sorted and turned its rows, so that it ends up in blocks within the budgets. */
#include "io/join/part.h"

#include "io/join/by_column.h"

/* The source over what has been downloaded. It is asked only for MS_I32 columns. */
static ms_status fill_from_arrays(void *state, ms_row_request *request, ms_error *error) {
    (void)error;
    const ms_contents *from = state;
    const int64_t *offsets = (const int64_t *)from->major.data, width = ms_width(from->dtype);
    const int64_t first = offsets ? offsets[request->first_row] : request->first_row * from->cols;
    const int64_t count = offsets ? request->offsets[request->rows] : request->rows * from->cols;
    memcpy(request->values, from->values.data + first * width, (size_t)(count * width));
    if (offsets)
        memcpy(request->columns, (const int32_t *)from->minor.data + first,
               (size_t)count * sizeof(int32_t));
    return MS_OK;
}

static ms_status read_whole(const ms_row_source *source, ms_contents *to, ms_error *error) {
    const int64_t rows = source->rows;
    to->dtype = source->dtype;
    MS_TRY(ms_contents_allocate(to, source->offsets ? MS_CSR : MS_DENSE, rows, source->cols,
                                source->offsets ? source->offsets[rows] : 0, error));
    if (source->offsets)
        memcpy(to->major.data, source->offsets, (size_t)to->major.bytes);
    ms_row_request request = {.rows = rows,
                              .offsets = (int64_t *)to->major.data,
                              .columns = to->minor.data,
                              .column_type = MS_I32,
                              .values = to->values.data};
    if (rows > 0)
        MS_TRY(source->fill(source->state, &request, error));
    if (request.offsets)
        to->values.bytes = request.offsets[rows] * ms_width(to->dtype);
    return MS_OK;
}

/* Sets `arrays` to the file's rows in its own type, and gives them a source. */
static ms_status load_arrays(ms_file *file, ms_context *context, ms_contents *arrays,
                             ms_error *error) {
    ms_matrix *matrix = NULL;
    const ms_read_options uncast = {.transpose = file->options.transpose};
    MS_TRY(ms_contents_load(&file->contents, context, &uncast, &matrix, error));
    const ms_status status = ms_contents_download(matrix, arrays, error);
    ms_matrix_destroy(matrix);
    arrays->source = (ms_row_source){.rows = arrays->rows,
                                     .cols = arrays->cols,
                                     .dtype = arrays->dtype,
                                     .offsets = (const int64_t *)arrays->major.data,
                                     .fill = fill_from_arrays,
                                     .state = arrays};
    return status;
}

static ms_status remap_at_once(ms_file *file, const ms_remap *remap, ms_context *context,
                               ms_contents *remapped, ms_error *error) {
    ms_contents arrays = {0};
    ms_status status =
        ms_error_in_file(file->name, load_arrays(file, context, &arrays, error), error);
    if (status == MS_OK)
        status = ms_remap_source(remap, &arrays.source, error);
    if (status == MS_OK)
        status = read_whole(&arrays.source, remapped, error);
    ms_contents_free(&arrays);
    return status;
}

ms_status ms_part_load(ms_file *file, const ms_remap *remap, ms_dtype dtype, ms_context *context,
                       ms_matrix **matrix, ms_error *error) {
    ms_contents remapped = {0}, *contents = &file->contents;
    ms_read_options options = file->options;
    ms_status status = MS_OK;
    options.dtype = dtype;
    const bool stays_packed =
        contents->runs.read && file->info.lazy && ms_remap_is_identity(remap, &file->info);
    MS_TRY(stays_packed ? MS_OK : ms_contents_unpack(contents, error));
    if (file->info.lazy) {
        status = stays_packed ? MS_OK : ms_remap_source(remap, &contents->source, error);
    } else if (contents->kind == MS_READ_AS_SOURCE) {
        status = ms_remap_transposed_source(remap, &contents->source, error);
    } else if (!ms_remap_is_identity(remap, &file->info)) {
        status = remap_at_once(file, remap, context, &remapped, error);
        contents = &remapped;
        options.transpose = false;
    }
    if (status == MS_OK)
        status = ms_error_in_file(
            file->name, ms_contents_load(contents, context, &options, matrix, error), error);
    ms_contents_free(&remapped);
    return status;
}
