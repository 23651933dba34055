/* The context of a command that computes, and the options for it. */
#ifndef TOOLS_SESSION_H
#define TOOLS_SESSION_H

#include "input.h"

#include <pthread.h>

typedef struct {
    ms_backend_kind backend;
    int ordinal;
} device_choice;

typedef struct {
    bool wanted;
    const char *path; /* NULL for a table on standard error */
} stats_choice;

typedef struct {
    device_choice device;
    int64_t budget_bytes, host_budget_bytes, block_bytes;
    ms_eviction_policy eviction;
    stats_choice stats;
    const char *trace_path;
} session_options;

extern const option session_option_table[];

typedef struct {
    const session_options *options;
    ms_context_options wanted;
    pthread_t starter;
    bool starting;
    ms_context *context; /* once an input has been loaded */
    ms_status status;
    ms_error error;
} session;

/* Starts the context on a thread of its own, so that CUDA comes up while a file is read. `auto`
 * means the CPU for a command that only moves data. The session must be ended. */
void session_begin(session *run, const session_options *options, bool computes);

/* Opens and loads. The caller closes the input, even if this fails. */
ms_status session_load(session *run, input *loaded, const char *path,
                       const ms_read_options *options, ms_error *error);

/* Writes the statistics if the command succeeded. Returns the first failure. */
ms_status session_end(session *run, ms_status status, ms_error *error);

#endif
