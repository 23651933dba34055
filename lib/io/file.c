/* Opening files: finding the format, and naming the file in what goes wrong. */
#include "io/file.h"

#include "base/arrays.h"
#include "base/options.h"
#include "base/threads.h"
#include "io/formats/formats.h"
#include "io/formats/zarr/zarr_path.h"
#include "io/store/limits.h"
#include "runtime/bounds.h"
#include "table/cast.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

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

/* What a file begins with counts for more than its name. */
static ms_status find_format(ms_reading *reading, ms_format *format, ms_error *error) {
    const ms_format stated = reading->options.bipartite ? MS_FORMAT_EDGES : reading->options.format,
                    named = ms_format_by_name(reading->store.path);
    const ms_format found = ms_format_by_contents(&reading->store, false);
    if (reading->store.is_folder && !found && (stated ? stated : named) != MS_FORMAT_ZARR) {
        errno = EISDIR;
        return ms_fail_to_read(error);
    }
    /* A zip file that is cut short cannot be listed, and would pass for an .npz file. */
    *format = stated ? stated
              : found == MS_FORMAT_NPZ && ms_path_ends_with(reading->store.path, ".zarr.zip")
                  ? named
                  : found;
    if (!*format && named && !ms_format_descriptor_of(named)->text)
        *format = named;
    if (*format && !ms_format_descriptor_of(*format)->text)
        return MS_OK;
    if (reading->store.is_folder)
        return ms_fail(error, MS_ERROR_FORMAT, "it is a folder, and no %s file",
                       ms_format_name(*format));
    MS_TRY(ms_bytes_copy_if_small(&reading->store.bytes, error));
    MS_TRY(stated ? MS_OK : ms_refuse_foreign(&reading->store.bytes, error));
    MS_TRY(ms_text_decode(&reading->store.bytes, error));
    const ms_format seen = ms_format_by_contents(&reading->store, true);
    if (!*format)
        *format = seen == MS_FORMAT_MTX ? seen : named ? named : seen;
    if (!*format)
        *format = reading->options.fallback ? reading->options.fallback : MS_FORMAT_CSV;
    return MS_OK;
}

static ms_status read_contents(const char *path, bool listed, ms_reading *reading,
                               ms_contents *contents, ms_error *error) {
    const bool described = ms_path_has_metadata(path) && !reading->member;
    MS_TRY(ms_store_open(path, reading->options.host_budget_bytes, listed && !described,
                         &reading->store, error));
    if (described)
#ifdef MS_HAVE_JSON
        return ms_systemds_read(reading, contents, error);
#else
        return ms_fail_without(error, "the .mtd file beside it", "libjson-c-dev");
#endif
    MS_TRY(find_format(reading, &contents->format, error));
    MS_TRY(ms_format_open(contents->format, reading, contents, error));
    if (reading->member && contents->members.bytes == 0)
        return ms_fail(error, MS_ERROR_FORMAT, "it holds one matrix, which has no name");
    return MS_OK;
}

/* How many values and offsets the file holds. */
static int64_t count_stored(const ms_contents *contents) {
    const int64_t rows = contents->rows, *offsets = contents->source.offsets;
    if (contents->runs.read)
        return rows + contents->runs.entries;
    if (contents->kind == MS_READ_AS_SOURCE)
        return offsets ? rows + ms_clamp(offsets[rows], 0, MS_TOO_LARGE)
                       : ms_times(rows, contents->cols);
    return ms_values_in(contents->values.bytes, contents->dtype) +
           (contents->kind == MS_READ_AS_CSR ? rows : 0);
}

static ms_status describe(ms_file *file, const ms_read_options *options, ms_error *error) {
    const ms_contents *contents = &file->contents;
    const bool swap_axes = contents->transposed != options->transpose,
               source = contents->kind == MS_READ_AS_SOURCE;
    const ms_buffer *members = &contents->members;
    for (int64_t at = 0; at < members->bytes; at += (int64_t)strlen(members->data + at) + 1)
        if (at > 0)
            ms_buffer_add(&file->others, &(const char *){members->data + at}, sizeof(const char *));
    file->options = *options;
    file->info =
        (ms_file_info){.format = contents->format,
                       .rows = swap_axes ? contents->cols : contents->rows,
                       .cols = swap_axes ? contents->rows : contents->cols,
                       .dtype = options->dtype ? options->dtype : contents->dtype,
                       .layout = (source ? !contents->source.offsets && !contents->runs.read
                                         : contents->kind == MS_READ_AS_DENSE)
                                     ? MS_DENSE
                                     : MS_CSR,
                       .boolean = contents->boolean,
                       .lazy = source && !swap_axes,
                       .stamp = contents->stamp,
                       .member = members->data,
                       .others = (const char *const *)file->others.data,
                       .other_count = file->others.bytes / (int64_t)sizeof(const char *),
                       .file_count = 1,
                       .file_rows = &file->info.rows,
                       .read_as = contents->read_as[0] ? contents->read_as : NULL};
    if (file->others.failed || contents->values.failed || contents->major.failed ||
        contents->minor.failed)
        return ms_fail_no_memory(error);
    MS_TRY(ms_shape_check(file->info.rows, file->info.cols, error));
    return ms_check_rows(file->info.rows, count_stored(contents), error);
}

/* So that a write over the file can keep what it has beside the matrix, or be refused. */
static ms_status note_extras(const struct stat *about, const char *path, ms_contents *contents,
                             ms_error *error) {
    enum { MOST_KEPT_BYTES = 1 << 16 };
    const ms_text kept[] = {contents->preamble, contents->corner};
    ms_buffer strings = {0};
    for (size_t k = 0; k < sizeof kept / sizeof *kept; k++) {
        if (ms_text_length(kept[k]) > MOST_KEPT_BYTES)
            ms_contents_note_unwritable(contents, "a long text above its values");
        ms_buffer_add_name(&strings,
                           ms_text_length(kept[k]) > MOST_KEPT_BYTES ? (ms_text){0} : kept[k]);
    }
    if (strings.failed) {
        ms_buffer_free(&strings);
        return ms_fail_no_memory(error);
    }
    const ms_file_extras extras = {
        .format = contents->format,
        .separator = contents->separator,
        .decimal = contents->decimal,
        .preamble = strings.data,
        .corner = strings.data + strlen(strings.data) + 1,
        .unwritable = contents->unwritable,
        .described_columns = contents->described_columns,
        .zero_based = contents->format == MS_FORMAT_LIBSVM &&
                      ms_labels_are_zero_based(contents->names[MS_LABELS]),
        .has_row_names = contents->names[MS_ROW_NAMES],
        .has_labels = contents->names[MS_LABELS],
        .has_query_ids = contents->names[MS_QUERY_IDS],
        .has_tables = contents->format == MS_FORMAT_MATSLICE &&
                      (contents->tables[MS_ROW_NAMES] || contents->tables[MS_COLUMN_NAMES])};
    const ms_status status = ms_input_note(about, path, MS_CONTENT_MATRIX, &extras, error);
    ms_buffer_free(&strings);
    return status;
}

static ms_status check_options(const ms_read_options *options, ms_error *error) {
    MS_TRY(ms_format_check(options->format, error));
    MS_TRY(ms_format_check(options->fallback, error));
    MS_TRY(options->dtype ? ms_dtype_check(options->dtype, error) : MS_OK);
    if (options->cols < 0 || options->skip_rows < 0)
        return ms_fail(error, MS_ERROR_ARGUMENT, "--cols and --skip-rows cannot be negative");
    if (options->bipartite && options->format && options->format != MS_FORMAT_EDGES)
        return ms_fail(error, MS_ERROR_ARGUMENT, "--bipartite reads an edge list, not %s",
                       ms_format_name(options->format));
    if (options->host_budget_bytes < 0)
        return ms_fail(error, MS_ERROR_ARGUMENT, "the host budget is negative");
    if (options->decimal && options->decimal != '.' && options->decimal != ',')
        return ms_fail(error, MS_ERROR_ARGUMENT, "--decimal is '.' or ','");
    return MS_OK;
}

ms_status ms_read_options_take(ms_read_options *ours, const ms_read_options *theirs,
                               ms_error *error) {
    MS_TRY(ms_options_read(ours, sizeof *ours, theirs, error));
    return check_options(ours, error);
}

/* Where the contents hold the matrix's names of a kind, or -1. Names are transposed with the
 * matrix, and labels do not survive that. */
static int place_of_names(const ms_file *file, ms_names_kind kind) {
    if (!file->options.transpose)
        return (int)kind;
    return kind == MS_ROW_NAMES ? MS_COLUMN_NAMES : kind == MS_COLUMN_NAMES ? MS_ROW_NAMES : -1;
}

static ms_status rename_axes(ms_file *file, ms_error *error) {
    const char *titles[MS_AXES] = {file->options.row_names_from, file->options.column_names_from};
    for (ms_names_kind axis = MS_ROW_NAMES; axis <= MS_COLUMN_NAMES; axis++) {
        const int place = place_of_names(file, axis);
        if (titles[axis])
            MS_TRY(ms_names_from_table(titles[axis], &file->contents.names[place],
                                       &file->contents.tables[place], error));
    }
    return MS_OK;
}

/* The folder may be a member of a store, which has then been read too. */
static ms_status note_zarr_folders(const char *folder, ms_contents *contents, ms_error *error) {
    char path[PATH_MAX];
    struct stat about;
    for (bool inside = realpath(folder, path); inside && stat(path, &about) == 0;) {
        MS_TRY(note_extras(&about, path, contents, error));
        *strrchr(path, '/') = '\0';
        inside = ms_path_is_zarr_group(path);
    }
    return MS_OK;
}

static ms_status note_input(const ms_store *store, ms_contents *contents, ms_error *error) {
    if (store->bytes.file.path)
        return note_extras(&store->bytes.file.about, store->bytes.file.path, contents, error);
    return contents->format == MS_FORMAT_ZARR && store->is_folder
               ? note_zarr_folders(store->path, contents, error)
               : MS_OK;
}

static ms_status open_file(const char *path, const ms_read_options *options, bool listed,
                           ms_file **file, ms_error *error) {
    ms_reading reading = {.options = *options};
    const bool standard = strcmp(path, "-") == 0;
    char of_store[PATH_MAX];
    path = !standard && ms_path_as_zarr_member(path, of_store) ? of_store : path;
    ms_file *opened = calloc(1, sizeof *opened);
    if (!opened || !(opened->name = strdup(standard ? "standard input" : path))) {
        free(opened);
        return ms_fail_no_memory(error);
    }
    for (size_t end = strlen(opened->name); end > 1 && opened->name[end - 1] == '/'; end--)
        opened->name[end - 1] = '\0';
    reading.member = standard ? NULL : split_member(opened->name);
    reading.observer = (ms_observer){opened->name, reading.options.observer};
    ms_status status =
        read_contents(standard ? path : opened->name, listed, &reading, &opened->contents, error);
    if (status == MS_OK)
        status = note_input(&reading.store, &opened->contents, error);
    opened->contents.stamp += ms_disk_file_stamp(&reading.store.bytes.file);
    status = ms_bytes_close(&reading.store.bytes, status, error);
    reading.options.transpose |=
        (listed || options->cells_as_rows) && opened->contents.cells_are_columns;
    if (status == MS_OK)
        status = describe(opened, &reading.options, error);
    if (status == MS_OK)
        status = rename_axes(opened, error);
    status = ms_error_in_file(opened->name, status, error);
    if (status == MS_OK)
        *file = opened;
    else
        ms_file_close(opened);
    return status;
}

ms_status ms_file_open(const char *path, const ms_read_options *options, ms_file **file,
                       ms_error *error) {
    MS_REQUIRE(path, error);
    MS_REQUIRE(file, error);
    ms_read_options ours;
    MS_TRY(ms_read_options_take(&ours, options, error));
    return open_file(path, &ours, false, file, error);
}

ms_status ms_file_open_listed(const char *path, const ms_read_options *options, ms_file **file,
                              ms_error *error) {
    return open_file(path, options, true, file, error);
}

void ms_file_close(ms_file *file) {
    if (!file)
        return;
    if (file->list.close)
        file->list.close(file->list.state);
    ms_contents_free(&file->contents);
    for (int kind = 0; kind < MS_NAMES_KINDS; kind++)
        ms_names_destroy(file->read_names[kind]);
    ms_buffer_free(&file->others);
    free(file->name);
    free(file);
}

ms_status ms_file_describe(const ms_file *file, ms_file_info *info, ms_error *error) {
    MS_REQUIRE(file, error);
    MS_REQUIRE(info, error);
    return ms_info_write(info, &file->info, sizeof file->info, error);
}

/* The list may be unread. */
static ms_names *names_of(const ms_file *file, ms_names_kind kind) {
    const int place = place_of_names(file, kind);
    return place < 0 ? NULL : file->contents.names[place];
}

ms_names *ms_file_take_names(ms_file *file, ms_names_kind kind) {
    ms_names *names = names_of(file, kind);
    if (names)
        file->contents.names[place_of_names(file, kind)] = NULL;
    return names;
}

/* Only a lazy matrix may keep the file open, so any other has its names read now. */
static ms_status name_matrix(ms_file *file, ms_matrix *matrix, ms_error *error) {
    const bool lazy = file->list.load ? file->info.lazy : file->contents.kind == MS_READ_AS_SOURCE;
    for (ms_names_kind kind = MS_ROW_NAMES; kind <= MS_QUERY_IDS; kind++) {
        ms_names *read = NULL;
        if (!lazy)
            MS_TRY(ms_names_take(names_of(file, kind), NULL, &read, error));
        const ms_status status =
            ms_matrix_set_names(matrix, kind, read ? read : names_of(file, kind), error);
        ms_names_destroy(read);
        MS_TRY(status);
    }
    for (ms_names_kind axis = MS_ROW_NAMES; axis <= MS_COLUMN_NAMES; axis++)
        MS_TRY(ms_matrix_set_table(matrix, axis, file->contents.tables[place_of_names(file, axis)],
                                   error));
    return MS_OK;
}

static ms_status load_values(ms_file *file, ms_context *context, ms_matrix **matrix,
                             ms_error *error) {
    if (file->list.load)
        return file->list.load(file->list.state, context, matrix, error);
    return ms_error_in_file(
        file->name, ms_contents_load(&file->contents, context, &file->options, matrix, error),
        error);
}

ms_status ms_file_load(ms_file *file, ms_context *context, ms_matrix **matrix, ms_error *error) {
    MS_REQUIRE(file, error);
    MS_REQUIRE(context, error);
    MS_REQUIRE(matrix, error);
    if (file->loaded)
        return ms_fail(error, MS_ERROR_STATE, "%s: it has been loaded already", file->name);
    file->loaded = true;
    ms_matrix *made = NULL;
    const int limit = ms_limit_threads_for(context);
    ms_status status = load_values(file, context, &made, error);
    (void)ms_limit_threads(limit);
    MS_TRY(status);
    status = name_matrix(file, made, error);
    if (status == MS_OK)
        *matrix = made;
    else
        ms_matrix_destroy(made);
    return status;
}

ms_status ms_file_names(ms_file *file, ms_names_kind kind, const ms_names **names,
                        ms_error *error) {
    MS_REQUIRE(file, error);
    MS_REQUIRE(names, error);
    MS_TRY(ms_names_kind_check(kind, error));
    if (!file->read_names[kind])
        MS_TRY(ms_names_take(names_of(file, kind), NULL, &file->read_names[kind], error));
    *names = file->read_names[kind];
    return MS_OK;
}

ms_status ms_file_table(const ms_file *file, ms_names_kind axis, const ms_table **table,
                        ms_error *error) {
    MS_REQUIRE(file, error);
    MS_REQUIRE(table, error);
    MS_TRY(ms_axis_kind_check(axis, error));
    *table = file->contents.tables[place_of_names(file, axis)];
    return MS_OK;
}

ms_status ms_matrix_read(ms_context *context, const char *path, const ms_read_options *options,
                         ms_matrix **matrix, ms_error *error) {
    MS_REQUIRE(context, error);
    ms_file *file = NULL;
    const int limit = ms_limit_threads_for(context);
    ms_status status = ms_file_open(path, options, &file, error);
    (void)ms_limit_threads(limit);
    if (status == MS_OK)
        status = ms_file_load(file, context, matrix, error);
    ms_file_close(file);
    return status;
}
