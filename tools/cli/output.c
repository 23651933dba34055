#include "cli/output.h"

#include "cli/arguments.h"
#include "cli/progress.h"
#include "cli/table.h"
#include "cli/terminal.h"
#include "cli/values.h"
#include "failure.h"

#include <string.h>

#define FIELD(name) offsetof(output_options, name)

const option output_option_table[] = {
    {"output", "OUT", "write to OUT, in the format of its extension", parse_text, FIELD(path), 'o'},
    {0},
};

const option output_detail_table[] = {
    {"output-format", "FORMAT", "the format, whatever the extension", parse_format, FIELD(format),
     0},
    {"compression", "NAME", "AnnData: none, gzip, zstd or blosc", parse_text, FIELD(compression),
     0},
    {"systemds", NULL, "text as SystemDS reads it, with a .mtd file", parse_flag, FIELD(systemds),
     0},
    {"output-base", "0|1", "LIBSVM: the index of the first column", parse_base, FIELD(base), 0},
    {"save-labels", "FILE", "LIBSVM input: write the rows' labels, one to a line", parse_text,
     FIELD(labels_path), 0},
    {0},
};

static const char *path_of(const output_options *options) {
    return options->path ? options->path : "-";
}

static ms_write_options write_options(const output_options *options, const input *source) {
    return (ms_write_options){.size = sizeof(ms_write_options),
                              .format = options->format,
                              .base = options->base,
                              .compression = options->compression,
                              .systemds = options->systemds,
                              .origin = source && options->keeps_elements ? source->file : NULL};
}

static ms_status describe_format(const output_options *options, const input *source,
                                 ms_format_info *info, ms_error *error) {
    const ms_write_options wanted = write_options(options, source);
    ms_format format = MS_FORMAT_AUTO;
    *info = (ms_format_info){.size = sizeof *info};
    TRY(ms_format_for_output(path_of(options), &wanted, &format, error));
    return ms_format_describe(format, info, error);
}

bool output_is_anndata(const output_options *options, const input *source) {
    ms_format_info info;
    return describe_format(options, source, &info, NULL) == MS_OK && info.writes_tables;
}

ms_status output_check(const output_options *options, const input *source, ms_error *error) {
    ms_format_info info;
    TRY(describe_format(options, source, &info, error));
    return options->labels_path ? ms_path_check_writable(options->labels_path, error) : MS_OK;
}

/* With no output named, a terminal gets a table and a pipe gets the numbers alone. */
static bool is_plain(const output_options *options) {
    return !options->path && !options->format;
}

static bool is_shown(const output_options *options) {
    return is_plain(options) && terminal_of(stdout).attached;
}

ms_status output_drop_unused_names(const output_options *options, const input *source,
                                   ms_matrix *matrix, ms_error *error) {
    ms_format_info info;
    TRY(describe_format(options, source, &info, error));
    const bool has_labels = strcmp(info.extension, ".libsvm") == 0; /* from the row table */
    for (ms_names_kind kind = MS_ROW_NAMES; kind <= MS_COLUMN_NAMES; kind++) {
        if (is_plain(options) ? !is_shown(options) : !info.writes_names)
            TRY(ms_matrix_set_names(matrix, kind, NULL, error));
        if (!info.writes_tables && !(kind == MS_ROW_NAMES && has_labels))
            TRY(ms_matrix_set_table(matrix, kind, NULL, error));
    }
    return MS_OK;
}

static ms_status save_labels(ms_matrix *result, const char *path, ms_error *error) {
    ms_names *labels = NULL;
    TRY(ms_matrix_names(result, MS_LABELS, &labels, error));
    const ms_status status = labels
                                 ? ms_names_write(labels, path, error)
                                 : fail(error, MS_ERROR_FORMAT,
                                        "--save-labels needs an input with labels, as LIBSVM has");
    ms_names_destroy(labels);
    return status;
}

static ms_status show(ms_matrix *result, const region *origin, ms_error *error) {
    const ms_matrix_info info = info_of(result);
    const region whole = region_whole(info.rows, info.cols);
    ms_names *rows = NULL, *columns = NULL;
    ms_status status = ms_matrix_names(result, MS_ROW_NAMES, &rows, error);
    if (status == MS_OK)
        status = ms_matrix_names(result, MS_COLUMN_NAMES, &columns, error);
    if (status == MS_OK)
        status = table_print(result, origin ? origin : &whole, rows, columns, error);
    ms_names_destroy(rows);
    ms_names_destroy(columns);
    return status;
}

static ms_status write_file(const output_options *options, ms_matrix *result, const region *origin,
                            const input *source, ms_error *error) {
    const bool to_screen = strcmp(path_of(options), "-") == 0 && terminal_of(stdout).attached;
    const bool tells = source && options->keeps_elements && source->listed &&
                       output_is_anndata(options, source) && input_is_anndata(source);
    progress bar;
    progress_begin(&bar, "writing", to_screen ? NULL : path_of(options));
    ms_write_options wanted = write_options(options, source);
    wanted.observer = progress_observer(&bar);
    if (origin)
        wanted.origin_selection = region_selection(origin);
    TRY(progress_end(&bar, ms_matrix_write(result, path_of(options), &wanted, error)));
    if (tells)
        say("note: %s has only X, obs and var, since its input was joined; slice keeps the rest of "
            "a single file",
            path_of(options));
    return MS_OK;
}

ms_status output_write(const output_options *options, ms_matrix *result, const region *origin,
                       const input *source, ms_error *error) {
    TRY(output_drop_unused_names(options, source, result, error));
    TRY(options->labels_path ? save_labels(result, options->labels_path, error) : MS_OK);
    return is_shown(options) ? show(result, origin, error)
                             : write_file(options, result, origin, source, error);
}
