/* matslice convert: a matrix in another format. */
#include "cli/arguments.h"
#include "cli/task.h"

#include <limits.h>
#include <sys/stat.h>

static ms_status convert(task *work, char *const *operands, ms_error *error) {
    const input *source = &work->inputs[0];
    const int inputs = count_operands(operands);
    const bool names_output = operands[inputs - 1] == work->settings->output.path;
    TRY(task_load_first(work, operands, inputs - names_output, &work->settings->read, error));
    return output_write(&work->settings->output, source->matrix, NULL, source, error);
}

/* If OUT is forgotten after a pattern that the shell expands, the last input takes its place. */
static ms_status run_convert(const void *given, char *const *operands, ms_error *error) {
    task_settings settings = *(const task_settings *)given;
    const int inputs = count_operands(operands) - 1;
    const bool by_place = !settings.output.path;
    struct stat old;
    if (by_place && inputs == 0)
        return fail_wrong_call(error, "name the output after the input, or with -o");
    settings.output.path = by_place ? operands[inputs] : settings.output.path;
    settings.output.keeps_elements = true;
    settings.read.cells_as_rows = output_is_anndata(&settings.output, NULL);
    if (by_place && inputs > 1 && stat(operands[inputs], &old) == 0 &&
        (S_ISREG(old.st_mode) || S_ISDIR(old.st_mode)))
        return fail_wrong_call(
            error, "%s exists, and may be one more input: name OUT with -o if it is to be replaced",
            operands[inputs]);
    return task_run(&settings, false, convert, operands, error);
}

const command convert_command = {
    .name = "convert",
    .summary = "write a matrix in another format",
    .usage = "IN... [-o] OUT [OPTIONS]",
    .description =
        "The format of OUT follows its extension, which is one of\n" WRITTEN_EXTENSIONS ".\n"
        "Names go along where the format holds them, and from AnnData to AnnData all else\n"
        "does too. It runs on the CPU unless --device says cuda. Several inputs are one\n"
        "matrix, whose rows follow each other.\n",
    .examples = "  matslice convert ratings.mtx ratings.npz\n"
                "  matslice convert filtered.h5 cells.h5ad --dtype f32\n"
                "  matslice convert train.libsvm train.npy --save-labels labels.txt\n"
                "  matslice convert cells.h5ad more.zarr -o atlas.matslice --join outer\n",
    .least_operands = 1,
    .most_operands = INT_MAX,
    .groups = (const option_group[]){OUTPUT_GROUP, READ_GROUP, DETAIL_GROUP, ENGINE_GROUP, {0}},
    .settings_size = sizeof(task_settings),
    .run = run_convert,
};
