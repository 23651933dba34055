/* Opening and writing files: finding the format, and naming the file in what goes wrong. */
#include "base/arrays.h"
#include "base/options.h"
#include "base/output.h"
#include "io/allowance.h"
#include "io/formats.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct ms_file {
    char *name;
    ms_contents contents;
    bool transpose, loaded, asked[MS_NAMES_KINDS];
    ms_file_info info;
    ms_heap others; /* pointers into the members */
};

/* A path that exists is taken as it is, whatever colons it has. Returns the member, or NULL. */
static const char *split_member(char *path) {
    for (char *colon = strchr(path, ':'); colon && access(path, F_OK) != 0;
         colon = strchr(colon + 1, ':')) {
        *colon = '\0';
        if (access(path, F_OK) == 0)
            return colon + 1 + strspn(colon + 1, "/");
        *colon = ':';
    }
    return NULL;
}

static bool has_metadata(const char *path) {
    char beside[PATH_MAX + 8];
    (void)snprintf(beside, sizeof beside, "%s.mtd", path);
    return access(beside, F_OK) == 0;
}

/* What a file begins with counts for more than its name. */
static ms_status find_format(ms_reading *reading, ms_format *format, ms_error *error) {
    const ms_format stated = reading->options.format, named = ms_format_by_name(reading->path);
    *format = stated ? stated : ms_format_by_magic(&reading->bytes);
    if (!*format && named && !ms_format_entry_of(named)->text)
        *format = named;
    if (*format && !ms_format_entry_of(*format)->text)
        return MS_OK;
    MS_TRY(ms_text_decode(&reading->bytes, error));
    const ms_format seen = ms_format_by_text(&reading->bytes);
    if (!*format)
        *format = seen == MS_FORMAT_MTX ? seen : named ? named : seen;
    if (!*format)
        *format = reading->options.fallback ? reading->options.fallback : MS_FORMAT_CSV;
    return MS_OK;
}

static ms_status read_contents(ms_reading *reading, ms_contents *contents, ms_error *error) {
    if (has_metadata(reading->path) && !reading->member)
#ifdef MS_HAVE_JSON
        return ms_systemds_read(reading, contents, error);
#else
        return ms_fail_without(error, "the .mtd file beside it", "libjson-c-dev");
#endif
    MS_TRY(ms_bytes_load(reading->path, &reading->bytes, error));
    MS_TRY(find_format(reading, &contents->format, error));
    const ms_format_entry *entry = ms_format_entry_of(contents->format);
    if (contents->format == MS_FORMAT_PNG)
        return ms_fail(error, MS_ERROR_UNSUPPORTED, "pictures are only written");
    if (!entry->read)
        return ms_fail_without(error, entry->name, entry->package);
    MS_TRY(entry->read(reading, contents, error));
    if (reading->member && contents->members.bytes == 0)
        return ms_fail(error, MS_ERROR_FORMAT, "it holds one matrix, which has no name");
    return MS_OK;
}

/* How many values and offsets the file holds. */
static int64_t count_stored(const ms_contents *contents) {
    const int64_t rows = contents->rows, *offsets = contents->source.offsets;
    if (contents->holding == MS_HELD_SOURCE)
        return offsets ? rows + ms_clamp(offsets[rows], 0, MS_TOO_LARGE)
                       : ms_times(rows, contents->cols);
    return ms_values_in(contents->values.bytes, contents->dtype) +
           (contents->holding == MS_HELD_CSR ? rows : 0);
}

static ms_status describe(ms_file *file, const ms_read_options *options, ms_error *error) {
    const ms_contents *contents = &file->contents;
    const bool turn = contents->turned != options->transpose,
               source = contents->holding == MS_HELD_SOURCE;
    const ms_heap *members = &contents->members;
    for (int64_t at = 0; at < members->bytes; at += (int64_t)strlen(members->data + at) + 1)
        if (at > 0)
            ms_heap_add(&file->others, &(const char *){members->data + at}, sizeof(const char *));
    file->transpose = options->transpose;
    file->info = (ms_file_info){
        .format = contents->format,
        .rows = turn ? contents->cols : contents->rows,
        .cols = turn ? contents->rows : contents->cols,
        .dtype = options->dtype ? options->dtype : contents->dtype,
        .layout = (source ? !contents->source.offsets : contents->holding == MS_HELD_DENSE)
                      ? MS_DENSE
                      : MS_CSR,
        .boolean = contents->boolean,
        .lazy = source && !turn,
        .member = members->data,
        .others = (const char *const *)file->others.data,
        .other_count = file->others.bytes / (int64_t)sizeof(const char *)};
    if (file->others.failed || contents->values.failed || contents->major.failed ||
        contents->minor.failed)
        return ms_fail_no_memory(error);
    MS_TRY(ms_shape_check(file->info.rows, file->info.cols, error));
    return ms_check_rows(file->info.rows, count_stored(contents), error);
}

static ms_status check_options(const ms_read_options *options, ms_error *error) {
    MS_TRY(ms_format_check(options->format, error));
    MS_TRY(ms_format_check(options->fallback, error));
    MS_TRY(options->dtype ? ms_dtype_check(options->dtype, error) : MS_OK);
    if (options->cols < 0 || options->skip_rows < 0)
        return ms_fail(error, MS_ERROR_ARGUMENT, "--cols and --skip-rows cannot be negative");
    if (options->decimal && options->decimal != '.' && options->decimal != ',')
        return ms_fail(error, MS_ERROR_ARGUMENT, "--decimal is '.' or ','");
    return MS_OK;
}

ms_status ms_file_open(const char *path, const ms_read_options *options, ms_file **file,
                       ms_error *error) {
    MS_REQUIRE(path, error);
    MS_REQUIRE(file, error);
    ms_reading reading = {0};
    MS_TRY(ms_options_read(&reading.options, sizeof reading.options, options, error));
    MS_TRY(check_options(&reading.options, error));
    const bool standard = strcmp(path, "-") == 0;
    ms_file *opened = calloc(1, sizeof *opened);
    if (!opened || !(opened->name = strdup(standard ? "standard input" : path))) {
        free(opened);
        return ms_fail_no_memory(error);
    }
    for (size_t end = strlen(opened->name); end > 1 && opened->name[end - 1] == '/'; end--)
        opened->name[end - 1] = '\0';
    reading.member = standard ? NULL : split_member(opened->name);
    reading.path = standard ? path : opened->name;
    reading.audience = (ms_audience){opened->name, reading.options.observer};
    ms_status status = read_contents(&reading, &opened->contents, error);
    ms_bytes_free(&reading.bytes);
    if (status == MS_OK)
        status = describe(opened, &reading.options, error);
    status = ms_blame_file(opened->name, status, error);
    if (status == MS_OK)
        *file = opened;
    else
        ms_file_close(opened);
    return status;
}

void ms_file_close(ms_file *file) {
    if (!file)
        return;
    ms_contents_free(&file->contents);
    ms_heap_free(&file->others);
    free(file->name);
    free(file);
}

ms_status ms_file_describe(const ms_file *file, ms_file_info *info, ms_error *error) {
    MS_REQUIRE(file, error);
    MS_REQUIRE(info, error);
    return ms_info_write(info, &file->info, sizeof file->info, error);
}

ms_status ms_file_load(ms_file *file, ms_context *context, ms_matrix **matrix, ms_error *error) {
    MS_REQUIRE(file, error);
    MS_REQUIRE(context, error);
    MS_REQUIRE(matrix, error);
    if (file->loaded)
        return ms_fail(error, MS_ERROR_STATE, "%s: it has been loaded already", file->name);
    file->loaded = true;
    return ms_blame_file(file->name,
                         ms_contents_load(&file->contents, context, file->transpose,
                                          file->info.dtype, matrix, error),
                         error);
}

ms_status ms_file_names(ms_file *file, ms_names_kind kind, const ms_names **names,
                        ms_error *error) {
    MS_REQUIRE(file, error);
    MS_REQUIRE(names, error);
    if ((unsigned)kind >= MS_NAMES_KINDS)
        return ms_fail(error, MS_ERROR_ARGUMENT, "%d is not a kind of names", (int)kind);
    *names = NULL;
    if (file->transpose && kind > MS_COLUMN_NAMES)
        return MS_OK;
    const int64_t length = kind == MS_COLUMN_NAMES ? file->info.cols : file->info.rows;
    if (file->transpose)
        kind = kind == MS_ROW_NAMES ? MS_COLUMN_NAMES : MS_ROW_NAMES;
    ms_contents *contents = &file->contents;
    if (contents->read_names && !file->asked[kind])
        MS_TRY(ms_blame_file(
            file->name,
            contents->read_names(contents->names_state, kind, &contents->names[kind], error),
            error));
    file->asked[kind] = true;
    if (contents->names[kind] && ms_names_count(contents->names[kind]) != length)
        return ms_blame_file(file->name,
                             ms_fail(error, MS_ERROR_FORMAT,
                                     "it has %" PRId64 " names for an axis of %" PRId64,
                                     ms_names_count(contents->names[kind]), length),
                             error);
    *names = contents->names[kind];
    return MS_OK;
}

ms_status ms_matrix_read(ms_context *context, const char *path, const ms_read_options *options,
                         ms_matrix **matrix, ms_error *error) {
    ms_file *file = NULL;
    MS_TRY(ms_file_open(path, options, &file, error));
    const ms_status status = ms_file_load(file, context, matrix, error);
    ms_file_close(file);
    return status;
}

ms_status ms_format_for_output(const char *path, const ms_write_options *options, ms_format *format,
                               ms_error *error) {
    MS_REQUIRE(path, error);
    MS_REQUIRE(format, error);
    ms_write_options ours;
    MS_TRY(ms_options_read(&ours, sizeof ours, options, error));
    MS_TRY(ms_format_check(ours.format, error));
    *format = ours.format ? ours.format : ms_format_by_name(path);
    if (!*format && (ms_path_is_stream(path) || ms_path_ends_with(path, ".txt")))
        *format = MS_FORMAT_CSV;
    const bool squeezed = ms_path_ends_with(path, ".bz2") || ms_path_ends_with(path, ".xz") ||
                          ms_path_ends_with(path, ".zst");
    if (!*format || *format == MS_FORMAT_10X || *format == MS_FORMAT_EDGES || squeezed ||
        (ms_path_ends_with(path, ".gz") && !ms_format_entry_of(*format)->text))
        return ms_fail(
            error, MS_ERROR_ARGUMENT,
            "cannot write %s: end it in .npy, .npz, .h5ad or .png, or in .mtx, .csv, .tsv, "
            ".libsvm or .ijv, which .gz may follow",
            path);
    const ms_format_entry *entry = ms_format_entry_of(*format);
    return entry->write ? MS_OK : ms_fail_without(error, entry->name, entry->package);
}

static ms_status check_names(const ms_names *names, int64_t length, ms_error *error) {
    if (names && ms_names_count(names) != length)
        return ms_fail(error, MS_ERROR_SHAPE, "there are %" PRId64 " names for an axis of %" PRId64,
                       ms_names_count(names), length);
    return MS_OK;
}

ms_status ms_matrix_write(ms_matrix *matrix, const char *path, const ms_write_options *options,
                          ms_error *error) {
    MS_REQUIRE(matrix, error);
    ms_sink sink;
    ms_writing writing = {
        .path = path, .matrix = matrix, .info.size = sizeof writing.info, .sink = &sink};
    ms_write_options *ours = &writing.options;
    MS_TRY(ms_options_read(ours, sizeof *ours, options, error));
    MS_TRY(ms_format_for_output(path, options, &ours->format, error));
    MS_TRY(ms_matrix_describe(matrix, &writing.info, error));
    MS_TRY(check_names(ours->row_names, writing.info.rows, error));
    MS_TRY(check_names(ours->column_names, writing.info.cols, error));
    MS_TRY(check_names(ours->labels, writing.info.rows, error));
    MS_TRY(check_names(ours->query_ids, writing.info.rows, error));
    writing.audience = (ms_audience){path, ours->observer};
    MS_TRY(ms_sink_open(path, &sink, error));
    return ms_sink_close(&sink, ms_format_entry_of(ours->format)->write(&writing, error), error);
}
