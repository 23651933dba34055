/* matslice scatter: a table with updates applied to some of its rows. */
#include "cli/arguments.h"
#include "cli/commands/widen.h"
#include "cli/task.h"
#include "cli/values.h"

#include <matslice/update.h>

#include <stdlib.h>

typedef struct {
    task_settings task;
    selection_options selection;
    ms_scatter_op op;
    optional_number factor;
    bool repeatable;
} scatter_settings;

static ms_status parse_op(const char *text, void *field, ms_error *error) {
    int op = 0;
    TRY(parse_choice(
        text,
        (const char *const[]){"add", "subtract", "multiply", "divide", "min", "max", "set", NULL},
        &op, error));
    *(ms_scatter_op *)field = (ms_scatter_op)op;
    return MS_OK;
}

#define FIELD(name) offsetof(scatter_settings, name)

static const option scatter_options[] = {
    {"op", "OP", "add, subtract, multiply, divide, min, max or set", parse_op, FIELD(op), 0},
    {"factor", "X", "multiply each update by X first", parse_number, FIELD(factor), 0},
    {"repeatable", NULL, "give the same bits on every run", parse_flag, FIELD(repeatable), 0},
    {0},
};

static ms_status align_columns(const input *table, input *updates, ms_error *error) {
    const ms_names *columns = NULL;
    ms_matrix *aligned = NULL;
    TRY(ms_file_names(table->file, MS_COLUMN_NAMES, &columns, error));
    const ms_status status =
        ms_matrix_align(updates->matrix, MS_COLUMN_NAMES, columns, &aligned, error);
    if (status != MS_OK)
        error_set(error, "%s: %s", updates->name, error->message);
    if (aligned) {
        ms_matrix_destroy(updates->matrix);
        updates->matrix = aligned;
    }
    return status;
}

static ms_status apply(task *work, ms_error *error) {
    const scatter_settings *settings = (const scatter_settings *)work->settings;
    const ms_scatter_options options = {sizeof options, settings->op, settings->factor.given,
                                        settings->factor.value, settings->repeatable};
    const ms_vector indices = index_set_vector(&work->selected.rows);
    ms_matrix *table = work->inputs[0].matrix;
    ms_dense values;
    TRY(download_cells(work->inputs[1].matrix, info_of(table).dtype, &values, error));
    const ms_status status = ms_matrix_scatter(table, &indices, &values, &options, error);
    free(values.values);
    return status;
}

static ms_status scatter_reals(task *work, ms_error *error) {
    input *table = &work->inputs[0];
    ms_dtype dtype = table->info.dtype;
    if (!work->settings->read.dtype)
        TRY(narrowest_type(work->inputs[1].matrix, is_floating(dtype) ? dtype : MS_F64, &dtype,
                           error));
    TRY(widen(table, MS_DENSE, dtype, error));
    return apply(work, error);
}

/* The library's integers wrap around. So if the table's type is too narrow, the scatter is done in
 * i64, and the table then gets the narrowest type that will do. */
static ms_status scatter_integers(task *work, ms_error *error) {
    input *table = &work->inputs[0];
    const ms_vector indices = index_set_vector(&work->selected.rows);
    ms_dtype dtype = table->info.dtype;
    ms_dense updates;
    bool fits = true;
    TRY(download_cells(work->inputs[1].matrix, MS_I64, &updates, error));
    ms_status status = MS_OK;
    if (updates.rows == indices.count && updates.cols == table->info.cols) /* or it is refused */
        status = scatter_fits(table->matrix, &indices, &updates,
                              ((const scatter_settings *)work->settings)->op, &fits, error);
    free(updates.values);
    TRY(status);
    TRY(convert_in_place(&table->matrix, MS_DENSE, fits ? dtype : MS_I64, error));
    TRY(apply(work, error));
    TRY(work->settings->read.dtype ? ms_matrix_check_fit(table->matrix, dtype, error)
                                   : narrowest_type(table->matrix, dtype, &dtype, error));
    return widen(table, MS_DENSE, dtype, error);
}

static ms_status scatter(task *work, char *const *operands, ms_error *error) {
    const scatter_settings *settings = (const scatter_settings *)work->settings;
    input *table = &work->inputs[0], *updates = &work->inputs[1];
    index_set *rows = &work->selected.rows;
    TRY(list_operand_parse(operands[1], &work->terms.rows, error));
    TRY(task_load(work, 0, operands[0], error));
    TRY(task_load(work, 1, operands[2], error));
    TRY(term_resolve(&work->terms.rows, &(axis){table, MS_ROW_NAMES, settings->selection}, rows,
                     error));
    TRY(index_set_expand(rows, error));

    TRY(task_match_by_position(work, MS_COLUMN_NAMES, error));
    TRY(align_columns(table, updates, error));
    const bool reals = is_floating(table->info.dtype) || is_floating(updates->info.dtype) ||
                       settings->factor.given || settings->op == MS_SCATTER_DIVIDE;
    TRY((reals ? scatter_reals : scatter_integers)(work, error));
    return output_write(&settings->task.output, table->matrix, NULL, table, error);
}

static ms_status run_scatter(const void *given, char *const *operands, ms_error *error) {
    scatter_settings settings = *(const scatter_settings *)given;
    settings.task.output.keeps_elements = true;
    return task_run(&settings.task, true, scatter, operands, error);
}

const command scatter_command = {
    .name = "scatter",
    .summary = "apply updates to rows of a table",
    .usage = "TABLE INDICES UPDATES [OPTIONS]",
    .description =
        "Row k of UPDATES is applied to row INDICES[k] of TABLE, by default by adding it.\n"
        "INDICES is a file, or a list such as [2,0,2]. Of repeated indices, set keeps the\n"
        "last. TABLE itself does not change.\n",
    .examples = "  matslice scatter table.npy ids.npy gradients.npy --factor -0.01 -o table.npy\n"
                "  matslice scatter table.csv '[2,0,2]' rows.csv --op max\n",
    .least_operands = 3,
    .most_operands = 3,
    .groups = (const option_group[]){{"Scattering", scatter_options, 0},
                                     {"Selecting", selection_option_table, FIELD(selection)},
                                     MATCHING_GROUP,
                                     TASK_GROUPS,
                                     {0}},
    .settings_size = sizeof(scatter_settings),
    .run = run_scatter,
};
