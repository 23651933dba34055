/* One case set up on a device: its operands, our way to do it, and the check of the result. */
#pragma once

#include "bench/check.h"
#include "bench/machine/machine.h"

enum { MOST_TRIAL_BUFFERS = 8 };

typedef struct {
    const bench_case *spec;
    const machine *on;
    ms_matrix *matrix;
    host_selection host;
    ms_selection selection;
    ms_prepared_selector *prepared;
    ms_slice_options options;
    normalisation factors;
    host_matrix operand;
    ms_matrix *right;
    ms_dense updates;
    ms_dense out; /* of a dense slice; for a scatter, of the gather beside it */
    void *buffers[MOST_TRIAL_BUFFERS];
    int buffer_count;
} trial;

/* `matrix` holds `data`. The trial must be ended even if this fails. */
ms_status trial_begin(trial *self, const bench_case *spec, const machine *on,
                      const host_matrix *data, ms_matrix *matrix, ms_error *error);
void trial_end(trial *self);

/* Runs the case once and compares every cell. A scatter changes the matrix. */
ms_status trial_check(trial *self, ms_error *error);

/* Work on a trial. The first does the case, into `out` if it can. The second always makes a new
 * matrix, as the peers do. The third slices into `out`, whatever the case is. */
bench_work trial_run, trial_run_allocating, trial_slice;

/* A new copy of host bytes on the device. */
void *upload(const machine *on, const void *data, size_t bytes);
