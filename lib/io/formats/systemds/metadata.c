#include "io/formats/systemds/metadata.h"

#include "io/formats/formats.h"
#include "io/formats/systemds/binary.h"
#include "io/formats/systemds/libsvm.h"

/* A tree of JSON can take 300 times its text. */
#define MOST_METADATA_BYTES MS_MIB

ms_status ms_metadata_load(const char *path, json_object **metadata, ms_error *error) {
    ms_file_bytes bytes;
    ms_status status =
        ms_text_load(ms_metadata_path_of(path).text, MS_CONTENT_METADATA, &bytes, error);
    if (status == MS_OK && bytes.size > MOST_METADATA_BYTES)
        status = ms_fail(error, MS_ERROR_FORMAT, "it is past the limit of %s",
                         ms_bytes(MOST_METADATA_BYTES).text);
    json_tokener *parser = status == MS_OK ? json_tokener_new() : NULL;
    if (parser) {
        *metadata = json_tokener_parse_ex(parser, bytes.data, (int)bytes.size);
        json_tokener_free(parser);
    }
    if (status == MS_OK && !json_object_is_type(*metadata, json_type_object))
        status = ms_fail(error, MS_ERROR_FORMAT, "it is not a JSON object");
    status = ms_bytes_close(&bytes, status, error);
    if (status != MS_OK)
        ms_error_prefix(error, "its .mtd file: ");
    return status;
}

const char *ms_metadata_text(json_object *metadata, const char *key, const char *fallback) {
    const char *text = json_object_get_string(json_object_object_get(metadata, key));
    return text ? text : fallback;
}

int64_t ms_metadata_count(json_object *metadata, const char *key) {
    int64_t count = -1;
    return ms_index_read(ms_text_of(ms_metadata_text(metadata, key, "")), &count)
               ? ms_max(count, -1)
               : -1;
}

/* Only SystemDS's own .mtd files have this. */
#define WRITTEN_BY_SYSTEMDS "created"

int64_t ms_metadata_cols(json_object *metadata, ms_format format) {
    const int64_t cols = ms_min(ms_metadata_count(metadata, "cols"), MS_TOO_LARGE);
    return cols + (cols >= 0 && format == MS_FORMAT_LIBSVM &&
                   !json_object_object_get(metadata, WRITTEN_BY_SYSTEMDS));
}

static bool set(json_object *metadata, const char *key, json_object *value) {
    if (value && json_object_object_add(metadata, key, value) == 0)
        return true;
    json_object_put(value);
    return false;
}

static bool describe_matrix(const ms_writing *writing, int64_t nnz, json_object *metadata) {
    const ms_matrix_info *info = &writing->info;
    const ms_format format = writing->options.format;
    const bool table = format == MS_FORMAT_CSV || format == MS_FORMAT_TSV;
    const ms_names *labels = format == MS_FORMAT_LIBSVM ? writing->options.labels : NULL;
    const char *name = table                          ? "csv"
                       : format == MS_FORMAT_IJV      ? "text"
                       : format == MS_FORMAT_MTX      ? "mm"
                       : format == MS_FORMAT_SYSTEMDS ? "binary"
                                                      : ms_format_name(format);
    if (format == MS_FORMAT_LIBSVM)
        json_object_object_del(metadata, WRITTEN_BY_SYSTEMDS);
    return set(metadata, "data_type",
               json_object_new_string(
                   strcasecmp(ms_metadata_text(metadata, "data_type", ""), "frame") == 0
                       ? "frame"
                       : "matrix")) &&
           set(metadata, "value_type",
               json_object_new_string(ms_is_floating(info->dtype) || labels ? "double" : "int")) &&
           set(metadata, "rows", json_object_new_int64(info->rows)) &&
           set(metadata, "cols",
               json_object_new_int64(info->cols - (format == MS_FORMAT_LIBSVM && !labels))) &&
           set(metadata, "nnz", json_object_new_int64(nnz + ms_systemds_nonzero_labels(labels))) &&
           set(metadata, "format", json_object_new_string(name)) &&
           (format != MS_FORMAT_SYSTEMDS ||
            (set(metadata, "rows_in_block", json_object_new_int(MS_USUAL_BLOCK_SIDE)) &&
             set(metadata, "cols_in_block", json_object_new_int(MS_USUAL_BLOCK_SIDE)))) &&
           (!table || (set(metadata, "header",
                           json_object_new_boolean(writing->options.column_names != NULL)) &&
                       set(metadata, "sep",
                           json_object_new_string_len(&(char){ms_csv_separator(writing)}, 1))));
}

static ms_status write_metadata(const char *path, json_object *metadata, ms_error *error) {
    const char *text =
        json_object_to_json_string_ext(metadata, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED |
                                                     JSON_C_TO_STRING_NOSLASHESCAPE);
    if (!text)
        return ms_fail_no_memory(error);
    ms_output *output = NULL;
    MS_TRY(ms_output_open(ms_metadata_path_of(path).text, MS_CONTENT_METADATA, &output, error));
    ms_status status = ms_output_write(output, text, strlen(text), error);
    if (status == MS_OK)
        status = ms_output_write(output, "\n", 1, error);
    return ms_output_close(output, status, error);
}

static ms_status add_nonzeros(const ms_band *band, void *nnz, ms_error *error) {
    (void)error;
    for (int64_t k = 0; k < band->nnz; k++)
        *(int64_t *)nnz += ms_value_load(band->view.values, band->dtype, k) != 0;
    return MS_OK;
}

ms_status ms_metadata_write(const ms_writing *writing, ms_error *error) {
    int64_t nnz = 0;
    MS_TRY(ms_for_each_band(writing, MS_CSR, writing->info.dtype, add_nonzeros, &nnz, error));
    /* An input's other keys stay. Those of a matrix that is simply replaced would mislead. */
    json_object *metadata = NULL;
    if (!writing->kept.format || ms_metadata_load(writing->path, &metadata, NULL) != MS_OK) {
        json_object_put(metadata);
        metadata = json_object_new_object();
    }
    const ms_status status = metadata && describe_matrix(writing, nnz, metadata)
                                 ? write_metadata(writing->path, metadata, error)
                                 : ms_fail_no_memory(error);
    json_object_put(metadata);
    return status;
}
