#include "job.h"

ms_status job_run(const job_settings *settings, bool computes, job_body *body,
                  char *const *operands, ms_error *error) {
    TRY(output_check(&settings->output, error));
    job work = {.settings = settings};
    engine_begin(&work.run, &settings->engine, computes);
    const ms_status status = engine_end(&work.run, body(&work, operands, error), error);
    ms_matrix_destroy(work.made);
    region_free(&work.picked);
    selection_terms_free(&work.terms);
    input_close(&work.inputs[0]);
    input_close(&work.inputs[1]);
    return status;
}

ms_status job_load(job *work, int k, const char *path, ms_error *error) {
    ms_read_options options = work->settings->read;
    options.transpose &= k == 0;
    return engine_load(&work->run, &work->inputs[k], path, &options, error);
}
