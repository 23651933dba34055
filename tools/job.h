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
    bool by_position;
} job_settings;

extern const option matching_option_table[];

#define READ_GROUP                                                                                 \
    { "Reading", read_option_table, offsetof(job_settings, read) }
#define DETAIL_GROUP                                                                               \
    { "Writing", output_detail_table, offsetof(job_settings, output) }
#define OUTPUT_GROUP                                                                               \
    { "Output", output_option_table, offsetof(job_settings, output) }
#define ENGINE_GROUP                                                                               \
    { "Device", engine_option_table, offsetof(job_settings, engine) }
#define MATCHING_GROUP                                                                             \
    { "Names", matching_option_table, 0 }
#define JOB_GROUPS OUTPUT_GROUP, DETAIL_GROUP, READ_GROUP, ENGINE_GROUP

typedef struct job job;
typedef ms_status job_body(job *work, char *const *operands, ms_error *error);

/* All of this is released when the job ends. */
struct job {
    const job_settings *settings;
    job_body *body;
    char *const *operands;
    engine run;
    input inputs[2];
    selection_terms terms;
    region picked;
    ms_matrix *made;
};

ms_status job_run(const job_settings *settings, bool computes, job_body *body,
                  char *const *operands, ms_error *error);

/* Loads input k. --transpose is for the first only. */
ms_status job_load(job *work, int k, const char *path, ms_error *error);

/* Under --by-position, removes the second input's names from an axis. */
ms_status job_match_by_position(job *work, ms_names_kind kind, ms_error *error);

#endif
