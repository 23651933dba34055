/* What the commands that read matrices and write one have in common. */
#ifndef TOOLS_JOB_H
#define TOOLS_JOB_H

#include "engine.h"
#include "failure.h"
#include "output.h"

/* A command's settings begin with this. */
typedef struct {
    ms_read_options read;
    output_options output;
    engine_options engine;
} job_settings;

#define READ_GROUP                                                                                 \
    { "Reading", read_option_table, offsetof(job_settings, read) }
#define DETAIL_GROUP                                                                               \
    { "Writing", output_detail_table, offsetof(job_settings, output) }
#define OUTPUT_GROUP                                                                               \
    { "Output", output_option_table, offsetof(job_settings, output) }
#define ENGINE_GROUP                                                                               \
    { "Device", engine_option_table, offsetof(job_settings, engine) }
#define JOB_GROUPS OUTPUT_GROUP, DETAIL_GROUP, READ_GROUP, ENGINE_GROUP

/* All of this is released when the job ends. */
typedef struct {
    const job_settings *settings;
    engine run;
    input inputs[2];
    selection_terms terms;
    region picked;
    ms_matrix *made;
} job;

typedef ms_status job_body(job *work, char *const *operands, ms_error *error);

ms_status job_run(const job_settings *settings, bool computes, job_body *body,
                  char *const *operands, ms_error *error);

/* Loads input k. --transpose is for the first only. */
ms_status job_load(job *work, int k, const char *path, ms_error *error);

#endif
