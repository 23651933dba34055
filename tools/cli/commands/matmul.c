/* matslice matmul: the product of two matrices. */
#include "cli/arguments.h"
#include "cli/task.h"
#include "cli/values.h"

#include <matslice/algebra.h>

typedef struct {
    task_settings task;
    bool transpose_left, transpose_right;
} matmul_settings;

static const option matmul_options[] = {
    {"transpose-left", NULL, "multiply by the transpose of A", parse_flag,
     offsetof(matmul_settings, transpose_left), 0},
    {"transpose-right", NULL, "multiply by the transpose of B", parse_flag,
     offsetof(matmul_settings, transpose_right), 0},
    {0},
};

static ms_dtype common_type(ms_dtype a, ms_dtype b) {
    if (a == b && is_floating(a))
        return a;
    const bool narrow =
        (a == MS_F32 || ms_dtype_size(a) <= 2) && (b == MS_F32 || ms_dtype_size(b) <= 2);
    return narrow && (is_floating(a) || is_floating(b)) ? MS_F32 : MS_F64;
}

static ms_status multiply(task *work, char *const *operands, ms_error *error) {
    const matmul_settings *settings = (const matmul_settings *)work->settings;
    input *left = &work->inputs[0], *right = &work->inputs[1];
    TRY(task_load(work, 0, operands[0], error));
    TRY(task_load(work, 1, operands[1], error));
    TRY(task_match_by_position(work, settings->transpose_right ? MS_COLUMN_NAMES : MS_ROW_NAMES,
                               error));
    const ms_dtype asked = settings->task.read.dtype,
                   dtype = asked ? asked : common_type(left->info.dtype, right->info.dtype);
    TRY(convert_in_place(&left->matrix, left->info.layout, dtype, error));
    TRY(convert_in_place(&right->matrix, MS_DENSE, dtype, error));
    const ms_matmul_options options = {.size = sizeof options,
                                       .transpose_left = settings->transpose_left,
                                       .transpose_right = settings->transpose_right};
    TRY(ms_matrix_matmul(left->matrix, right->matrix, &options, &work->made, error));
    return output_write(&settings->task.output, work->made, NULL, NULL, error);
}

static ms_status run_matmul(const void *settings, char *const *operands, ms_error *error) {
    return task_run(settings, true, multiply, operands, error);
}

const command matmul_command = {
    .name = "matmul",
    .summary = "multiply two matrices",
    .usage = "A B [OPTIONS]",
    .description =
        "A may be sparse, and stays so; B is made dense. Integers are multiplied as f64.\n"
        "f64 is summed in f64, and the other floating types in f32.\n",
    .examples = "  matslice matmul ratings.mtx factors.npy -o scores.npy\n"
                "  matslice matmul x.npz errors.npy --transpose-left -o gradient.npy\n",
    .least_operands = 2,
    .most_operands = 2,
    .groups =
        (const option_group[]){
            {"Multiplying", matmul_options, 0}, MATCHING_GROUP, TASK_GROUPS, {0}},
    .settings_size = sizeof(matmul_settings),
    .run = run_matmul,
};
