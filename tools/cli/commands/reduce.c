/* matslice reduce: sums, counts, means and variances of a selection, from one pass. */
#include "cli/commands/figures.h"
#include "cli/commands/groups.h"
#include "cli/commands/transform.h"
#include "cli/progress.h"
#include "cli/task.h"
#include "cli/terminal.h"
#include "cli/values.h"

#include <matslice/algebra.h>

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    task_settings task;
    selection_options selection;
    transform_settings transform;
    const char *groups_path, *row_output_path;
    int64_t ddof;
} reduce_settings;

#define FIELD(name) offsetof(reduce_settings, name)

static const option reduce_options[] = {
    {"groups", "FILE",
     "take the figures of columns for each group of rows;\nFILE has a label for each row, one to a "
     "line",
     parse_text, FIELD(groups_path), 0},
    {"ddof", "N", "divide a variance by the number of rows less N", parse_count, FIELD(ddof), 0},
    {0},
};

static const option row_output_options[] = {
    {"row-output", "OUT", "write the figures of rows here, and the rest to -o", parse_text,
     FIELD(row_output_path), 0},
    {0},
};

/* What one run is asked for, and what it owns besides its task's. */
typedef struct {
    const reduce_settings *settings;
    figure_set of_rows, of_columns;
    row_groups groups;
} reduction;

/* A figure begins with a letter, and a selection does so only if it has a condition. */
static ms_status parse_operands(char *const *operands, reduction *job, selection_terms *terms,
                                ms_error *error) {
    const char *selection = NULL;
    for (; *operands; operands++) {
        if (isalpha((unsigned char)**operands) && !strpbrk(*operands, "=<>"))
            TRY(figures_parse(*operands, &job->of_rows, &job->of_columns, error));
        else if (selection)
            return fail_wrong_call(error, "'%s' is a second selection; quote ROWS,COLS as one",
                                   *operands);
        else
            selection = *operands;
    }
    if (job->of_rows.count + job->of_columns.count == 0)
        return fail_wrong_call(error, "name a figure, such as row-sum or column-mean");
    return selection_parse(selection ? selection : ":,:", terms, error);
}

/* The figures of rows go where the others do, unless they have a file of their own. */
static output_options row_output_of(const reduce_settings *settings) {
    output_options output = settings->task.output;
    if (settings->row_output_path)
        output.path = settings->row_output_path;
    return output;
}

static ms_status check_outputs(const reduction *job, ms_error *error) {
    const output_options *output = &job->settings->task.output,
                         of_rows = row_output_of(job->settings);
    const char *row_path = job->settings->row_output_path;
    if (job->of_rows.count == 0 && (row_path || output->labels_path))
        return fail_wrong_call(error, "%s needs row-sum or row-count",
                               row_path ? "--row-output" : "--save-labels");
    if (job->of_columns.count == 0 && row_path && output->path)
        return fail_wrong_call(error, "--row-output takes every figure, which leaves none for -o");
    const bool shown = !of_rows.path && !of_rows.format && terminal_of(stdout).attached,
               apart = row_path && strcmp(row_path, output->path ? output->path : "-") != 0;
    if (job->of_rows.count > 0 && job->of_columns.count > 0 && !shown && !apart)
        return fail_wrong_call(error, "figures of rows and of columns make two tables; name "
                                      "another file for those of rows with --row-output");
    return output_check(&of_rows, NULL, error);
}

static ms_status check_options(const reduction *job, ms_error *error) {
    const reduce_settings *settings = job->settings;
    if (settings->groups_path && job->of_columns.count == 0)
        return fail_wrong_call(error, "--groups needs a figure of columns, such as column-sum");
    if (settings->ddof && !figures_include(&job->of_columns, MS_COLUMN_VARIANCE))
        return fail_wrong_call(error, "--ddof needs column-variance");
    if (!transform_keeps_zeros(&settings->transform))
        return fail_wrong_call(error, "in a reduction, the bounds of --clip must include 0");
    return check_outputs(job, error);
}

static ms_status compute(task *work, reduction *job, ms_error *error) {
    const input *source = &work->inputs[0];
    ms_figure figures[FIGURE_KINDS];
    TRY(figures_allocate(&job->of_rows, work->selected.rows.count, NULL, figures, error));
    TRY(figures_allocate(&job->of_columns, work->selected.cols.count, job->groups.labels,
                         figures + job->of_rows.count, error));
    const ms_selection selection = region_selection(&work->selected);
    const ms_slice_options slicing = transform_options(&job->settings->transform);
    const ms_reduce_options options = {.size = sizeof options,
                                       .group_count = ms_names_count(job->groups.labels),
                                       .groups = job->groups.codes,
                                       .ddof = (double)job->settings->ddof};
    progress bar; /* a lazy matrix is read only now */
    progress_begin(&bar, "reducing", source->name);
    return progress_end(
        &bar, ms_matrix_reduce_figures(source->matrix, &selection, &slicing, &options, figures,
                                       job->of_rows.count + job->of_columns.count, error));
}

/* Gives the result the input's names of one kind, for what was selected. */
static ms_status pass_names_on(task *work, ms_names_kind kind, ms_error *error) {
    const ms_selection selection = region_selection(&work->selected);
    ms_names *all = NULL, *selected = NULL;
    TRY(ms_matrix_names(work->inputs[0].matrix, kind, &all, error));
    ms_status status = ms_names_select(
        all, kind == MS_COLUMN_NAMES ? &selection.cols : &selection.rows, &selected, error);
    if (status == MS_OK)
        status = ms_matrix_set_names(work->made, kind, selected, error);
    ms_names_destroy(all);
    ms_names_destroy(selected);
    return status;
}

/* Replaces the task's result. */
static ms_status tabulate(task *work, const figure_set *set, ms_error *error) {
    const ms_dtype dtype = work->settings->read.dtype;
    ms_matrix_destroy(work->made);
    work->made = NULL;
    TRY(figures_tabulate(set, ms_matrix_context(work->inputs[0].matrix), &work->made, error));
    return convert_in_place(&work->made, MS_DENSE, dtype ? dtype : MS_F64, error);
}

/* The rows stay rows, so each figure is a column. */
static ms_status write_row_figures(task *work, const reduction *job, ms_error *error) {
    TRY(tabulate(work, &job->of_rows, error));
    ms_matrix *turned = NULL;
    TRY(ms_matrix_transpose(work->made, &turned, error));
    ms_matrix_destroy(work->made);
    work->made = turned;
    TRY(pass_names_on(work, MS_ROW_NAMES, error));
    TRY(pass_names_on(work, MS_LABELS, error));
    TRY(pass_names_on(work, MS_QUERY_IDS, error));
    const output_options output = row_output_of(job->settings);
    region origin = region_whole(0, job->of_rows.count);
    origin.rows = work->selected.rows;
    return output_write(&output, work->made, &origin, NULL, error);
}

static ms_status write_column_figures(task *work, const reduction *job, ms_error *error) {
    TRY(tabulate(work, &job->of_columns, error));
    TRY(pass_names_on(work, MS_COLUMN_NAMES, error));
    output_options output = work->settings->output;
    output.labels_path = NULL;
    region origin = region_whole(info_of(work->made).rows, 0);
    origin.cols = work->selected.cols;
    return output_write(&output, work->made, &origin, NULL, error);
}

static ms_status carry_out(task *work, reduction *job, char *const *operands, ms_error *error) {
    const reduce_settings *settings = job->settings;
    input *source = &work->inputs[0];
    TRY(parse_operands(operands + 1, job, &work->terms, error));
    TRY(check_options(job, error));
    ms_read_options reading = settings->task.read;
    reading.dtype = MS_DTYPE_DEFAULT; /* --dtype is the result's */
    TRY(task_load_first(work, operands, 1, &reading, error));
    TRY(region_resolve(&work->terms, source, &settings->selection, &work->selected, error));
    if (settings->groups_path)
        TRY(row_groups_read(settings->groups_path, source, &work->selected.rows, &job->groups,
                            error));
    if (!settings->row_output_path)
        TRY(output_drop_unused_names(&settings->task.output, NULL, source->matrix, error));
    TRY(compute(work, job, error));
    if (job->of_rows.count > 0)
        TRY(write_row_figures(work, job, error));
    return job->of_columns.count > 0 ? write_column_figures(work, job, error) : MS_OK;
}

static ms_status reduce(task *work, char *const *operands, ms_error *error) {
    reduction job = {.settings = (const reduce_settings *)work->settings};
    const ms_status status = carry_out(work, &job, operands, error);
    free(job.of_rows.values);
    free(job.of_columns.values);
    row_groups_free(&job.groups);
    return status;
}

static ms_status run_reduce(const void *settings, char *const *operands, ms_error *error) {
    return task_run(settings, true, reduce, operands, error);
}

const command reduce_command = {
    .name = "reduce",
    .summary = "take sums, counts, means and variances of rows or columns",
    .usage = "FILE ['ROWS,COLS'] FIGURE... [OPTIONS]",
    .description =
        "A FIGURE is row-sum, row-count, column-sum, column-count, column-mean or\n"
        "column-variance. A count is of the cells that are not 0. All come from one pass.\n"
        "Each figure of rows is a column of the result, and each figure of columns a row.\n"
        "The selection is as for slice, and by default the whole matrix.\n",
    .examples = "  matslice reduce ratings.mtx row-sum row-count\n"
                "  matslice reduce cells.h5ad column-mean column-variance --normalize 1e4 --log1p\n"
                "  matslice reduce cells.h5ad ':, @genes.txt' column-count -o detected.csv\n"
                "  matslice convert train.libsvm train.npz --save-labels classes.txt\n"
                "  matslice reduce train.npz column-mean --groups classes.txt -o centroids.csv\n",
    .least_operands = 2,
    .most_operands = INT_MAX,
    .groups = (const option_group[]){{"Reducing", reduce_options, 0},
                                     {"Transforming first", scaling_option_table, FIELD(transform)},
                                     {NULL, clipping_option_table, FIELD(transform)},
                                     {"Selecting", selection_option_table, FIELD(selection)},
                                     OUTPUT_GROUP,
                                     {NULL, row_output_options, 0},
                                     DETAIL_GROUP,
                                     READ_GROUP,
                                     ENGINE_GROUP,
                                     {0}},
    .settings_size = sizeof(reduce_settings),
    .run = run_reduce,
};
