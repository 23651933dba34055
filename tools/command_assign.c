/* matslice assign: a matrix with a selection replaced. */
#include "job.h"
#include "values.h"

#include <matslice/update.h>

#include <math.h>

typedef struct {
    job_settings job;
    selection_options selection;
} assign_settings;

/* A file of whole numbers is read as integers, but nobody means 0.5 to become 0 in it. */
static ms_status make_room_for(job *work, ms_dtype dtype, ms_error *error) {
    input *target = &work->inputs[0];
    if (!is_floating(dtype) || is_floating(target->info.dtype) || work->settings->read.dtype)
        return MS_OK;
    warn_of_promotion(target->name, target->info.dtype);
    return convert_in_place(&target->matrix, target->info.layout, MS_F64, error);
}

static ms_status assign(job *work, char *const *operands, ms_error *error) {
    const assign_settings *settings = (const assign_settings *)work->settings;
    input *target = &work->inputs[0], *source = &work->inputs[1];
    TRY(selection_parse(operands[1], &work->terms, error));
    TRY(job_load(work, 0, operands[0], error));
    TRY(region_resolve(&work->terms, target, &settings->selection, &work->picked, error));
    const ms_selection selection = region_selection(&work->picked);
    double real = 0;
    int64_t integer = 0;
    if (ms_value_parse(operands[2], MS_F64, &real, NULL) == MS_OK) {
        TRY(ms_value_parse(operands[2], MS_I64, &integer, error));
        const bool whole = (double)integer == real && !(real == 0 && signbit(real));
        TRY(make_room_for(work, (double)integer == real ? MS_I64 : MS_F64, error));
        TRY(ms_matrix_fill(target->matrix, &selection, whole ? (void *)&integer : &real,
                           whole ? MS_I64 : MS_F64, error));
    } else {
        TRY(job_load(work, 1, operands[2], error));
        TRY(make_room_for(work, source->info.dtype, error));
        TRY(ms_matrix_assign(target->matrix, &selection, source->matrix, error));
    }
    const result whole = result_of(target->matrix, target, target);
    return output_write(&settings->job.output, &whole, error);
}

static ms_status run_assign(const void *settings, char *const *operands, ms_error *error) {
    return job_run(settings, true, assign, operands, error);
}

const command assign_command = {
    .name = "assign",
    .summary = "replace part of a matrix",
    .usage = "FILE 'ROWS,COLS' NUMBER|FILE [OPTIONS]",
    .description = "Writes the matrix with a number, or a matrix of the selection's shape, in the\n"
                   "selection. FILE itself does not change. A sparse matrix stores no new zeros.\n",
    .examples = "  matslice assign ratings.mtx '0:100, :' 0 -o masked.mtx\n"
                "  matslice assign weights.npy '[3,1], :' rows.npy -o weights.npy\n",
    .least_operands = 3,
    .most_operands = 3,
    .groups = (const option_group[]){{"Selecting", selection_option_table,
                                      offsetof(assign_settings, selection)},
                                     JOB_GROUPS,
                                     {0}},
    .settings_size = sizeof(assign_settings),
    .run = run_assign,
};
