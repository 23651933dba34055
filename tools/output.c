#include "output.h"

#include "arguments.h"
#include "failure.h"
#include "progress.h"
#include "table.h"
#include "terminal.h"
#include "values.h"

#include <string.h>

enum { NAMES_KINDS = MS_QUERY_IDS + 1 };

#define FIELD(name) offsetof(output_options, name)

const option output_option_table[] = {
    {"output", "OUT", "write to OUT, in the format of its extension", parse_text, FIELD(path), 'o'},
    {0},
};

const option output_detail_table[] = {
    {"output-format", "FORMAT", "the format, whatever the extension", parse_format, FIELD(format),
     0},
    {"output-base", "0|1", "LIBSVM: the index of the first column", parse_base, FIELD(base), 0},
    {"save-labels", "FILE", "LIBSVM input: write the rows' labels, one to a line", parse_text,
     FIELD(labels_path), 0},
    {0},
};

static const char *path_of(const output_options *options) {
    return options->path ? options->path : "-";
}

ms_status output_check(const output_options *options, ms_error *error) {
    const ms_write_options wanted = {.size = sizeof wanted, .format = options->format};
    ms_format format = MS_FORMAT_AUTO;
    return ms_format_for_output(path_of(options), &wanted, &format, error);
}

result result_of(ms_matrix *matrix, const input *row_source, const input *column_source) {
    const ms_matrix_info info = info_of(matrix);
    return (result){matrix, row_source, column_source, region_whole(info.rows, info.cols)};
}

/* Leaves `picked` NULL if the input has no such names. */
static ms_status pick_names(const result *made, ms_names_kind kind, ms_names **picked,
                            ms_error *error) {
    const input *source = kind == MS_COLUMN_NAMES ? made->column_source : made->row_source;
    const ms_selection selection = region_selection(&made->origin);
    const ms_names *all = NULL;
    if (source)
        TRY(ms_file_names(source->file, kind, &all, error));
    return ms_names_select(all, kind == MS_COLUMN_NAMES ? &selection.cols : &selection.rows, picked,
                           error);
}

static ms_status write_file(const output_options *options, const result *made, ms_format format,
                            ms_names *const *names, ms_error *error) {
    const bool to_screen = strcmp(path_of(options), "-") == 0 && terminal_of(stdout).attached;
    progress bar;
    progress_begin(&bar, "writing", to_screen ? NULL : path_of(options));
    const ms_write_options wanted = {.size = sizeof wanted,
                                     .format = format,
                                     .observer = progress_observer(&bar),
                                     .row_names = names[MS_ROW_NAMES],
                                     .column_names = names[MS_COLUMN_NAMES],
                                     .labels = names[MS_LABELS],
                                     .query_ids = names[MS_QUERY_IDS],
                                     .base = options->base};
    const ms_status status =
        progress_end(&bar, ms_matrix_write(made->matrix, path_of(options), &wanted, error));
    if (status == MS_OK && format == MS_FORMAT_H5AD && made->row_source &&
        made->row_source->info.format == MS_FORMAT_H5AD)
        say("note: %s has X and the names; the columns of obs and var, and obsm, varm, obsp, varp, "
            "layers, raw and uns are dropped",
            path_of(options));
    return status;
}

ms_status output_write(const output_options *options, const result *made, ms_error *error) {
    const bool plain = !options->path && !options->format,
               shown = plain && terminal_of(stdout).attached;
    const ms_write_options wanted = {.size = sizeof wanted, .format = options->format};
    ms_format format = MS_FORMAT_AUTO;
    TRY(ms_format_for_output(path_of(options), &wanted, &format, error));
    const bool named = shown || (!plain && (format == MS_FORMAT_CSV || format == MS_FORMAT_TSV ||
                                            format == MS_FORMAT_H5AD));
    ms_names *names[NAMES_KINDS] = {0};
    ms_status status = MS_OK;
    for (int kind = named ? MS_ROW_NAMES : MS_LABELS; kind < NAMES_KINDS && status == MS_OK; kind++)
        status = pick_names(made, (ms_names_kind)kind, &names[kind], error);
    if (status == MS_OK && options->labels_path && !names[MS_LABELS])
        status =
            fail(error, MS_ERROR_FORMAT, "--save-labels needs an input with labels, as LIBSVM has");
    if (status == MS_OK && shown)
        status = table_print(made->matrix, &made->origin, names[MS_ROW_NAMES],
                             names[MS_COLUMN_NAMES], error);
    else if (status == MS_OK)
        status = write_file(options, made, format, names, error);
    /* Last, so that the old labels stay with the old matrix if that could not be replaced. */
    if (status == MS_OK && options->labels_path)
        status = ms_names_write(names[MS_LABELS], options->labels_path, error);
    for (int kind = 0; kind < NAMES_KINDS; kind++)
        ms_names_destroy(names[kind]);
    return status;
}
