/* matslice scatter: a table with updates applied to some of its rows. */
#include "arguments.h"
#include "job.h"
#include "values.h"

#include <matslice/update.h>

#include <stdlib.h>

typedef struct {
    job_settings job;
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

static ms_status scatter(job *work, char *const *operands, ms_error *error) {
    const scatter_settings *settings = (const scatter_settings *)work->settings;
    input *table = &work->inputs[0], *updates = &work->inputs[1];
    picks *rows = &work->picked.rows;
    TRY(list_operand_parse(operands[1], &work->terms.rows, error));
    TRY(job_load(work, 0, operands[0], error));
    TRY(job_load(work, 1, operands[2], error));
    TRY(picks_resolve(&work->terms.rows, &(axis){table, MS_ROW_NAMES, settings->selection}, rows,
                      error));
    TRY(picks_expand(rows, error));

    ms_dtype dtype = table->info.dtype;
    const bool fractions = is_floating(updates->info.dtype) || settings->factor.given ||
                           settings->op == MS_SCATTER_DIVIDE;
    if (fractions && !is_floating(dtype) && !settings->job.read.dtype) {
        warn_of_promotion(table->name, dtype);
        dtype = MS_F64;
    }
    TRY(convert_in_place(&table->matrix, MS_DENSE, dtype, error));
    const ms_scatter_options options = {sizeof options, settings->op, settings->factor.given,
                                        settings->factor.value, settings->repeatable};
    const ms_vector indices = picks_vector(rows);
    ms_dense values;
    TRY(download_cells(updates->matrix, dtype, &values, error));
    const ms_status status = ms_matrix_scatter(table->matrix, &indices, &values, &options, error);
    free(values.values);
    TRY(status);
    const result whole = result_of(table->matrix, table, table);
    return output_write(&settings->job.output, &whole, error);
}

static ms_status run_scatter(const void *settings, char *const *operands, ms_error *error) {
    return job_run(settings, true, scatter, operands, error);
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
                                     JOB_GROUPS,
                                     {0}},
    .settings_size = sizeof(scatter_settings),
    .run = run_scatter,
};
