/* Timing a checked trial, and what it is compared with. */
#pragma once

#include "bench/trial.h"

/* Microseconds; 0 for what was not measured. */
typedef struct {
    double time_us; /* what the case's baseline is compared with */
    double device_us, wall_us, baseline_us, per_row_us, cusparse_us, launch_us;
} timings;

/* A matrix that holds `data`, in a context of its own that works on the machine's stream. */
ms_status load_matrix(const machine *on, const host_matrix *data, const bench_case *spec,
                      bool time_device, ms_matrix **matrix, ms_error *error);

/* The arrays on the device, for a rival. */
ms_csr upload_csr(const machine *on, const host_matrix *data);
void release_csr(const machine *on, const ms_csr *csr);

ms_status measure(trial *self, timings *result, ms_error *error);
