/* matslice slice: a selection, transformed on its way out. */
#include "cli/commands/transform.h"
#include "cli/progress.h"
#include "cli/task.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    task_settings task;
    selection_options selection;
    transform_settings transform;
    bool sparse, dense, standardize;
} slice_settings;

#define FIELD(name) offsetof(slice_settings, name)

static const option slice_options[] = {
    {"sparse", NULL, "make the result CSR", parse_flag, FIELD(sparse), 0},
    {"dense", NULL, "make it dense, even from sparse AnnData to AnnData", parse_flag, FIELD(dense),
     0},
    {0},
};

static const option standardizing_options[] = {
    {"standardize", NULL, "then give each column mean 0 and variance 1", parse_flag,
     FIELD(standardize), 0},
    {0},
};

/* `moments` has room for two values per column. A constant column becomes 0. */
static ms_status standardize(ms_matrix *matrix, const ms_selection *selection, int64_t cols,
                             double *moments, ms_slice_options *options, ms_error *error) {
    const ms_vector means = {moments, cols, MS_F64, MS_HOST},
                    variances = {moments + cols, cols, MS_F64, MS_HOST};
    const ms_figure figures[] = {{MS_COLUMN_MEAN, means}, {MS_COLUMN_VARIANCE, variances}};
    ms_slice_options unclipped = *options;
    unclipped.clip = false;
    TRY(ms_matrix_reduce_figures(matrix, selection, &unclipped, NULL, figures, 2, error));
    for (int64_t j = 0; j < cols; j++) {
        const double deviation = sqrt(moments[cols + j]), rounding = 1e-13 * fabs(moments[j]);
        moments[cols + j] = deviation <= rounding ? 0 : 1 / deviation;
        moments[j] = -moments[j];
    }
    options->column_shift = means;
    options->column_scale = variances;
    return MS_OK;
}

static ms_layout choose_layout(const slice_settings *settings, const input *source) {
    const bool stays_sparse =
        source->info.layout == MS_CSR &&
        (input_is_anndata(source) || source->info.format == MS_FORMAT_MATSLICE) &&
        output_is_anndata(&settings->task.output, source) && !settings->dense &&
        !settings->standardize && transform_keeps_zeros(&settings->transform);
    return settings->sparse || stays_sparse ? MS_CSR : MS_DENSE;
}

static ms_status slice(task *work, char *const *operands, ms_error *error) {
    const slice_settings *settings = (const slice_settings *)work->settings;
    input *source = &work->inputs[0];
    TRY(selection_parse(operands[1], &work->terms, error));
    /* The cast comes last, after any arithmetic. */
    const bool computes = transform_computes(&settings->transform) || settings->standardize;
    ms_read_options reading = settings->task.read;
    reading.dtype = reading.dtype == MS_I64 && !computes ? MS_I64 : MS_DTYPE_DEFAULT;
    reading.saturate = true;
    TRY(task_load_first(work, operands, 1, &reading, error));
    TRY(region_resolve(&work->terms, source, &settings->selection, &work->selected, error));

    TRY(output_drop_unused_names(&settings->task.output, source, source->matrix, error));
    const ms_selection selection = region_selection(&work->selected);
    const int64_t cols = work->selected.cols.count;
    ms_slice_options options = transform_options(&settings->transform);
    options.dtype = settings->task.read.dtype;
    options.layout = choose_layout(settings, source);
    progress bar; /* a lazy matrix is read only now */
    progress_begin(&bar, "slicing", source->name);
    double *moments = NULL;
    ms_status status = MS_OK;
    if (settings->standardize) {
        moments = calloc(2 * (size_t)cols + 1, sizeof *moments);
        status = moments ? standardize(source->matrix, &selection, cols, moments, &options, error)
                         : fail_no_memory(error);
    }
    if (status == MS_OK)
        status = ms_matrix_slice(source->matrix, &selection, &options, &work->made, error);
    free(moments);
    TRY(progress_end(&bar, status));
    return output_write(&settings->task.output, work->made, &work->selected, source, error);
}

static ms_status run_slice(const void *given, char *const *operands, ms_error *error) {
    slice_settings *settings = &(slice_settings){0};
    *settings = *(const slice_settings *)given;
    settings->task.output.keeps_elements = true;
    if (settings->sparse && settings->dense)
        return fail_wrong_call(error, "give --sparse or --dense, not both");
    if (settings->sparse && settings->standardize)
        return fail_wrong_call(error,
                               "--standardize fills every cell, so it cannot go with --sparse");
    if (settings->sparse && !transform_keeps_zeros(&settings->transform))
        return fail_wrong_call(error, "with --sparse, the bounds of --clip must include 0");
    return task_run(&settings->task, true, slice, operands, error);
}

const command slice_command = {
    .name = "slice",
    .summary = "cut rows and columns out of a matrix",
    .usage = "FILE 'ROWS,COLS' [OPTIONS]",
    .description =
        "Each of ROWS and COLS is a range as in NumPy (2:10, -5:, ::3, :), an index (7),\n"
        "a list ([3,1,3]), or @FILE with indices, names or booleans. Two lists cross.\n"
        "It may also be conditions on the axis's table, such as type==B & genes>200.\n"
        "Without -o a terminal gets a table, and a pipe gets comma-separated rows.\n",
    .examples = "  matslice slice ratings.mtx '100:110, 95:105'\n"
                "  matslice slice ratings.mtx '[3,1,3], ::2' --sparse -o part.npz\n"
                "  matslice slice cells.h5ad ':4096, @genes.txt' --normalize 1e4 --log1p -o x.npy\n"
                "  matslice slice cells.h5ad 'cell_type==[B cell, T cell], :' -o lymphoid.h5ad\n",
    .least_operands = 2,
    .most_operands = 2,
    .groups = (const option_group[]){{"Slicing", slice_options, 0},
                                     {NULL, scaling_option_table, FIELD(transform)},
                                     {NULL, standardizing_options, 0},
                                     {NULL, clipping_option_table, FIELD(transform)},
                                     {"Selecting", selection_option_table, FIELD(selection)},
                                     TASK_GROUPS,
                                     {0}},
    .settings_size = sizeof(slice_settings),
    .run = run_slice,
};
