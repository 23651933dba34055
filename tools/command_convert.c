/* matslice convert: a matrix in another format. */
#include "job.h"

static ms_status convert(job *work, char *const *operands, ms_error *error) {
    const input *source = &work->inputs[0];
    TRY(job_load(work, 0, operands[0], error));
    return output_write(&work->settings->output, source->matrix, NULL, source, error);
}

static ms_status run_convert(const void *given, char *const *operands, ms_error *error) {
    job_settings settings = *(const job_settings *)given;
    settings.output.path = operands[1];
    return job_run(&settings, false, convert, operands, error);
}

const command convert_command = {
    .name = "convert",
    .summary = "write a matrix in another format",
    .usage = "IN OUT [OPTIONS]",
    .description =
        "The format of OUT follows its extension: .mtx, .npy, .npz, .h5ad, .libsvm, .csv,\n"
        ".tsv, .ijv or .png. Names go along where the format holds them. It runs on the\n"
        "CPU unless --device says cuda.\n",
    .examples = "  matslice convert ratings.mtx ratings.npz\n"
                "  matslice convert filtered.h5 cells.h5ad --transpose --dtype f32\n"
                "  matslice convert train.libsvm train.npy --save-labels labels.txt\n",
    .least_operands = 2,
    .most_operands = 2,
    .groups = (const option_group[]){READ_GROUP, DETAIL_GROUP, ENGINE_GROUP, {0}},
    .settings_size = sizeof(job_settings),
    .run = run_convert,
};
