/* Writing files: finding the format, and seeing that nothing is lost with the file that is
 * replaced. */
#include "base/options.h"
#include "io/file.h"
#include "io/formats/formats.h"
#include "io/formats/libsvm_labels.h"
#include "io/formats/systemds/libsvm.h"
#include "io/formats/zarr/zarr_path.h"

#include <stdio.h>
#include <stdlib.h>

static ms_status fail_lossy(const char *path, const char *what, ms_error *error) {
    return ms_fail(error, MS_ERROR_IO,
                   "cannot write %s: it is an input, and %s would be lost; name another file, or "
                   "remove it first",
                   path, what);
}

/* An input keeps its format, whatever its name suggests. */
static ms_status keep_format(const ms_writing *writing, const ms_file_extras *old, ms_format stated,
                             ms_format *format, ms_error *error) {
    const char *path = writing->path;
    if (old->unwritable[0] && !writing->replaces_origin)
        return fail_lossy(path, old->unwritable, error);
    if ((stated && stated != old->format) || !ms_format_descriptor_of(old->format)->write)
        return fail_lossy(path, "its format", error);
    *format = old->format;
    return MS_OK;
}

static ms_status format_by_name(const char *path, ms_format stated, ms_format *format,
                                ms_error *error) {
    *format = stated ? stated : ms_format_by_name(path);
    if (!*format && (ms_path_is_stream(path) || ms_path_ends_with(path, ".txt")))
        *format = MS_FORMAT_CSV;
    const bool compressed = ms_path_ends_with(path, ".bz2") || ms_path_ends_with(path, ".xz") ||
                            ms_path_ends_with(path, ".zst");
    if (!*format || ms_format_descriptor_of(*format)->read_only || compressed ||
        (ms_path_ends_with(path, ".gz") && !ms_format_descriptor_of(*format)->text))
        return ms_fail_no_output_format(path, error);
    const ms_format_descriptor *entry = ms_format_descriptor_of(*format);
    return entry->write ? MS_OK : ms_fail_without(error, entry->name, entry->package);
}

static ms_status choose_compressor(const char *path, ms_format format, const char *name,
                                   ms_compressor *compressor, ms_error *error) {
    const char *usual = ms_format_descriptor_of(format)->compression;
    if (usual)
        return ms_compressor_parse(name ? name : usual, compressor, error);
    return name ? ms_fail(error, MS_ERROR_ARGUMENT,
                          "cannot write %s: only .h5ad and Zarr have a choice of compression", path)
                : MS_OK;
}

static bool is_a(const char *path, mode_t type) {
    struct stat about;
    return stat(path, &about) == 0 && (about.st_mode & S_IFMT) == type;
}

/* A format of folders is zipped if its name says so, or if it replaces an input that is. */
static bool makes_folder(const ms_writing *writing) {
    return ms_format_descriptor_of(writing->options.format)->check_folder &&
           !ms_path_ends_with(writing->path, ".zip") &&
           !(writing->kept.format && is_a(writing->path, S_IFREG));
}

static ms_status check_old_folder(const ms_writing *writing, ms_error *error) {
    ms_error reason;
    char parent[PATH_MAX];
    if (!makes_folder(writing) || !is_a(writing->path, S_IFDIR))
        return MS_OK;
    if (snprintf(parent, sizeof parent, "%s/..", writing->path) > 0 &&
        ms_path_is_zarr_group(parent))
        return ms_fail(error, MS_ERROR_IO,
                       "cannot write %s: it is part of a larger Zarr store, which would no longer "
                       "describe it; name another",
                       writing->path);
    const bool was_read = writing->kept.format && !writing->kept.inherited;
    if (ms_format_descriptor_of(writing->options.format)
            ->check_folder(writing->path, was_read && !writing->replaces_origin, &reason) == MS_OK)
        return MS_OK;
    return ms_fail(error, MS_ERROR_IO,
                   "cannot write %s: %s would be lost; name another, or remove it first",
                   writing->path, reason.message);
}

/* `*old` becomes the extras of the input at `path` or NULL, and is the caller's to free. */
static ms_status choose_format(ms_writing *writing, ms_file_extras **old, ms_error *error) {
    const char *path = writing->path;
    const ms_format stated = writing->options.format;
    ms_format *format = &writing->options.format;
    MS_TRY(ms_format_check(stated, error));
    MS_TRY(format_by_name(path, stated, format, error));
    if (ms_path_is_stream(path))
        return MS_OK;
    MS_TRY(ms_input_recall(path, old, error));
    if (*old)
        MS_TRY(keep_format(writing, *old, stated, format, error));
    return MS_OK;
}

/* An input may hold what SystemDS's form of its format has no room for. */
static ms_status check_room_for_systemds(const ms_writing *writing, ms_error *error) {
    const ms_file_extras *old = &writing->kept;
    const bool table = old->format == MS_FORMAT_CSV || old->format == MS_FORMAT_TSV;
    if (old->has_labels)
        return fail_lossy(writing->path, "its format", error);
    if (writing->drops_row_names && old->has_row_names)
        return fail_lossy(writing->path, "its row names", error);
    if (writing->drops_row_names && table && (*old->preamble || old->decimal == ','))
        return fail_lossy(writing->path, "its titles or decimal commas", error);
    return MS_OK;
}

static ms_status settle_systemds(ms_writing *writing, ms_error *error) {
    ms_write_options *options = &writing->options;
    const bool own = options->format == MS_FORMAT_IJV || options->format == MS_FORMAT_SYSTEMDS;
    const bool described = ms_path_has_metadata(writing->path);
    /* An input may have had row names, which would be lost. */
    writing->drops_row_names = options->systemds || (described && !writing->kept.format);
    options->systemds |= own || described;
    if (own || !options->systemds)
        return MS_OK;
    if (ms_format_descriptor_of(options->format)->text)
        return check_room_for_systemds(writing, error);
    return described
               ? ms_fail(error, MS_ERROR_IO,
                         "cannot write %s: the .mtd file beside it would describe it wrongly; "
                         "remove that first",
                         writing->path)
               : ms_fail(error, MS_ERROR_ARGUMENT,
                         "cannot write %s for SystemDS, which does not read %s", writing->path,
                         ms_format_name(options->format));
}

/* Only an AnnData that is written back as it was read loses nothing. */
static void find_origin(ms_writing *writing) {
    const ms_file *file = writing->options.origin;
    const ms_contents *contents = file ? &file->contents : NULL;
    if (!contents || !contents->members.data || !ms_format_descriptor_of(contents->format)->tables)
        return;
    struct stat read, written;
    writing->origin = contents;
    writing->origin_transposed = file->options.transpose;
    writing->origin_renamed[MS_ROW_NAMES] = file->options.row_names_from;
    writing->origin_renamed[MS_COLUMN_NAMES] = file->options.column_names_from;
    writing->replaces_origin = strcmp(contents->members.data, "X") == 0 &&
                               !file->options.transpose && !writing->origin_renamed[MS_ROW_NAMES] &&
                               !writing->origin_renamed[MS_COLUMN_NAMES] &&
                               stat(file->name, &read) == 0 && stat(writing->path, &written) == 0 &&
                               ms_same_file(&read, &written);
}

/* Settles all that follows from the path and the options. `*old` is as for choose_format. */
static ms_status prepare(ms_writing *writing, const ms_write_options *options, ms_file_extras **old,
                         ms_error *error) {
    ms_write_options *ours = &writing->options;
    MS_TRY(ms_options_read(ours, sizeof *ours, options, error));
    find_origin(writing);
    MS_TRY(choose_format(writing, old, error));
    writing->observer = (ms_observer){writing->path, ours->observer};
    writing->kept = *old ? **old : (ms_file_extras){.preamble = "", .corner = "", .unwritable = ""};
    MS_TRY(settle_systemds(writing, error));
    MS_TRY(choose_compressor(writing->path, ours->format, ours->compression, &writing->compressor,
                             error));
    return check_old_folder(writing, error);
}

ms_status ms_format_for_output(const char *path, const ms_write_options *options, ms_format *format,
                               ms_error *error) {
    MS_REQUIRE(path, error);
    MS_REQUIRE(format, error);
    ms_writing writing = {.path = path};
    ms_file_extras *old = NULL;
    const ms_status status = prepare(&writing, options, &old, error);
    if (status == MS_OK)
        *format = writing.options.format;
    free(old);
    return status;
}

/* Puts the matrix's names, which `own` gets, where the options have none and the format needs some.
 */
static ms_status gather_names(ms_writing *writing, ms_names *own[MS_NAMES_KINDS], ms_error *error) {
    ms_write_options *options = &writing->options;
    const ms_names **given[MS_NAMES_KINDS] = {&options->row_names, &options->column_names,
                                              &options->labels, &options->query_ids};
    for (ms_names_kind axis = MS_ROW_NAMES; axis <= MS_COLUMN_NAMES; axis++)
        MS_TRY(ms_matrix_table(writing->matrix, axis, &writing->tables[axis], error));
    for (ms_names_kind kind = MS_ROW_NAMES; kind <= MS_QUERY_IDS; kind++) {
        MS_TRY(ms_names_check_count(
            *given[kind], kind == MS_COLUMN_NAMES ? writing->info.cols : writing->info.rows,
            error));
        if (ms_format_descriptor_of(options->format)->names >> kind & 1 &&
            (!*given[kind] || kind == MS_LABELS))
            MS_TRY(ms_matrix_names(writing->matrix, kind, &own[kind], error));
        const bool is_written = kind == MS_LABELS || (kind == MS_QUERY_IDS && !options->systemds);
        if (is_written && !*given[kind] && options->format == MS_FORMAT_LIBSVM)
            MS_TRY(ms_libsvm_follow_table(writing, kind, &own[kind], error));
        *given[kind] = *given[kind] ? *given[kind] : own[kind];
    }
    if (writing->drops_row_names)
        options->row_names = NULL;
    const bool zero_based =
        own[MS_LABELS] ? ms_labels_are_zero_based(own[MS_LABELS]) : writing->kept.zero_based;
    if (!options->base && (zero_based || ms_labels_are_zero_based(options->labels)))
        options->base = MS_BASE_ZERO;
    return MS_OK;
}

/* The format has room for these, but the matrix that replaces an input may have none. */
static ms_status check_annotations(const ms_writing *writing, ms_error *error) {
    const ms_file_extras *old = &writing->kept;
    if (old->has_labels && !writing->options.labels)
        return fail_lossy(writing->path, "its labels", error);
    if (old->has_query_ids && !writing->options.query_ids)
        return fail_lossy(writing->path, "its query ids", error);
    if (old->described_columns &&
        old->described_columns !=
            ms_csv_stamp_columns(writing->info.cols, writing->options.column_names))
        return fail_lossy(writing->path, "the link between its columns and the lines above them",
                          error);
    if (old->has_tables && !writing->tables[MS_ROW_NAMES] && !writing->tables[MS_COLUMN_NAMES])
        return fail_lossy(writing->path, "its tables", error);
    return MS_OK;
}

/* An old folder is checked again, for what may have been put into it meanwhile. */
static ms_status write_matrix(const ms_writing *writing, ms_error *error) {
    ms_sink *sink = writing->sink;
    MS_TRY(makes_folder(writing)
               ? ms_output_open_folder(writing->path, MS_CONTENT_MATRIX, &sink->output, error)
               : ms_sink_open(writing->path, MS_CONTENT_MATRIX, sink, error));
    const ms_format format = writing->options.format;
    const ms_status status = format == MS_FORMAT_LIBSVM && writing->options.systemds
                                 ? ms_systemds_libsvm_write(writing, error)
                                 : ms_format_descriptor_of(format)->write(writing, error);
    return ms_sink_close(sink, status == MS_OK ? check_old_folder(writing, error) : status, error);
}

static ms_status write_files(void *state, ms_error *error) {
    const ms_writing *writing = state;
    MS_TRY(write_matrix(writing, error));
    if (ms_path_is_stream(writing->path) || !writing->options.systemds)
        return MS_OK;
#ifdef MS_HAVE_JSON
    return ms_metadata_write(writing, error);
#else
    return ms_fail_without(error, "the .mtd file beside it", "libjson-c-dev");
#endif
}

ms_status ms_matrix_write(ms_matrix *matrix, const char *path, const ms_write_options *options,
                          ms_error *error) {
    MS_REQUIRE(matrix, error);
    MS_REQUIRE(path, error);
    ms_sink sink = {0};
    ms_writing writing = {
        .path = path, .matrix = matrix, .info.size = sizeof writing.info, .sink = &sink};
    MS_TRY(ms_matrix_describe(matrix, &writing.info, error));
    ms_file_extras *old = NULL;
    ms_names *own[MS_NAMES_KINDS] = {0};
    ms_status status = prepare(&writing, options, &old, error);
    if (status == MS_OK)
        status = gather_names(&writing, own, error);
    if (status == MS_OK)
        status = check_annotations(&writing, error);
    if (status == MS_OK)
        status = ms_write_together(write_files, &writing, error);
    for (int kind = 0; kind < MS_NAMES_KINDS; kind++)
        ms_names_destroy(own[kind]);
    for (int axis = 0; axis < MS_AXES; axis++)
        ms_table_destroy(writing.tables[axis]);
    free(old);
    return status;
}
