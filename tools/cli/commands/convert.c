/* matslice convert: a matrix in another format. */
#include "cli/task.h"

static ms_status convert(task *work, char *const *operands, ms_error *error) {
    const input *source = &work->inputs[0];
    TRY(task_load(work, 0, operands[0], error));
    return output_write(&work->settings->output, source->matrix, NULL, source, error);
}

static ms_status run_convert(const void *given, char *const *operands, ms_error *error) {
    task_settings settings = *(const task_settings *)given;
    settings.output.path = operands[1];
    return task_run(&settings, false, convert, operands, error);
}

const command convert_command = {
    .name = "convert",
    .summary = "write a matrix in another format",
    .usage = "IN OUT [OPTIONS]",
    .description =
        "The format of OUT follows its extension, which is one of\n" WRITTEN_EXTENSIONS ".\n"
        "Names go along where the format holds them. It runs on the CPU unless --device\n"
        "says cuda.\n",
    .examples = "  matslice convert ratings.mtx ratings.npz\n"
                "  matslice convert filtered.h5 cells.h5ad --transpose --dtype f32\n"
                "  matslice convert train.libsvm train.npy --save-labels labels.txt\n",
    .least_operands = 2,
    .most_operands = 2,
    .groups = (const option_group[]){READ_GROUP, DETAIL_GROUP, ENGINE_GROUP, {0}},
    .settings_size = sizeof(task_settings),
    .run = run_convert,
};
