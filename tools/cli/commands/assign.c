/* matslice assign: a matrix with a selection replaced. */
#include "cli/commands/widen.h"
#include "cli/task.h"
#include "cli/values.h"

#include <matslice/update.h>

#include <errno.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
    task_settings task;
    selection_options selection;
} assign_settings;

/* A file of whole numbers is read as integers, but nobody means 0.5 to become 0 in it, or 300 to
 * become 255. Under --dtype the type stays, and the library refuses what does not fit. */
static ms_status make_room_for(task *work, ms_matrix *values, ms_error *error) {
    input *target = &work->inputs[0];
    ms_dtype dtype = target->info.dtype;
    if (work->settings->read.dtype)
        return MS_OK;
    if (is_floating(info_of(values).dtype) && !is_floating(dtype))
        dtype = MS_F64;
    TRY(narrowest_type(values, dtype, &dtype, error));
    return widen(target, target->info.layout, dtype, error);
}

/* Whether `text`, which is the number `real`, is an integer that i64 holds. */
static bool is_integer(const char *text, double real) {
    char *end = NULL;
    errno = 0;
    (void)strtoll(text, &end, 10);
    return real == trunc(real) && (fabs(real) < 0x1p63 || (errno == 0 && *end == '\0'));
}

static ms_status fill(task *work, const char *text, double real, ms_error *error) {
    int64_t integer = 0;
    TRY(ms_value_parse(text, MS_I64, &integer, error));
    const bool whole = is_integer(text, real), negative_zero = real == 0 && signbit(real);
    const ms_dense value = {
        1, 1, whole ? MS_I64 : MS_F64, MS_HOST, whole ? (void *)&integer : &real, 0};
    TRY(ms_matrix_from_dense(work->run.context, &value, &work->made, error));
    TRY(make_room_for(work, work->made, error));
    const ms_selection selection = region_selection(&work->selected);
    return ms_matrix_fill(work->inputs[0].matrix, &selection, negative_zero ? &real : value.values,
                          negative_zero ? MS_F64 : value.dtype, error);
}

static ms_status copy_in(task *work, const char *path, ms_error *error) {
    TRY(task_load(work, 1, path, error));
    TRY(task_match_by_position(work, MS_ROW_NAMES, error));
    TRY(task_match_by_position(work, MS_COLUMN_NAMES, error));
    TRY(make_room_for(work, work->inputs[1].matrix, error));
    const ms_selection selection = region_selection(&work->selected);
    return ms_matrix_assign(work->inputs[0].matrix, &selection, work->inputs[1].matrix, error);
}

static ms_status assign(task *work, char *const *operands, ms_error *error) {
    const assign_settings *settings = (const assign_settings *)work->settings;
    input *target = &work->inputs[0];
    TRY(selection_parse(operands[1], &work->terms, error));
    TRY(task_load(work, 0, operands[0], error));
    TRY(region_resolve(&work->terms, target, &settings->selection, &work->selected, error));
    double real = 0;
    TRY(ms_value_parse(operands[2], MS_F64, &real, NULL) == MS_OK
            ? fill(work, operands[2], real, error)
            : copy_in(work, operands[2], error));
    return output_write(&settings->task.output, target->matrix, NULL, target, error);
}

static ms_status run_assign(const void *given, char *const *operands, ms_error *error) {
    assign_settings settings = *(const assign_settings *)given;
    settings.task.output.keeps_elements = true;
    return task_run(&settings.task, true, assign, operands, error);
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
                                     MATCHING_GROUP,
                                     TASK_GROUPS,
                                     {0}},
    .settings_size = sizeof(assign_settings),
    .run = run_assign,
};
