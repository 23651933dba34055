#include "cli/task.h"

#include "cli/arguments.h"

const option matching_option_table[] = {
    {"by-position", NULL, "ignore the second matrix's names in matching it", parse_flag,
     offsetof(task_settings, by_position), 0},
    {0},
};

static ms_status run_body(void *state, ms_error *error) {
    task *work = state;
    return work->body(work, work->operands, error);
}

ms_status task_run(const task_settings *settings, bool computes, task_body *body,
                   char *const *operands, ms_error *error) {
    TRY(output_check(&settings->output, NULL, error));
    task work = {.settings = settings, .body = body, .operands = operands};
    const ms_status status =
        engine_run(&work.run, &settings->engine, computes, run_body, &work, error);
    ms_matrix_destroy(work.made);
    region_free(&work.selected);
    selection_terms_free(&work.terms);
    input_close(&work.inputs[0]);
    input_close(&work.inputs[1]);
    return status;
}

static ms_status load(task *work, int k, const char *const *operands, int count,
                      const ms_read_options *options, ms_error *error) {
    const input_operands given = {operands, count,
                                  k == 0 ? work->settings->join : (join_options){0}};
    TRY(engine_load(&work->run, &work->inputs[k], &given, options, error));
    return output_check(&work->settings->output, &work->inputs[0],
                        error); /* it may be this input */
}

ms_status task_load_first(task *work, char *const *operands, int count,
                          const ms_read_options *options, ms_error *error) {
    return load(work, 0, (const char *const *)operands, count, options, error);
}

ms_status task_load(task *work, int k, const char *path, ms_error *error) {
    ms_read_options options = work->settings->read;
    options.transpose &= k == 0;
    return load(work, k, &path, 1, &options, error);
}

ms_status task_match_by_position(task *work, ms_names_kind kind, ms_error *error) {
    return work->settings->by_position
               ? ms_matrix_set_names(work->inputs[1].matrix, kind, NULL, error)
               : MS_OK;
}
