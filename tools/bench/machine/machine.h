/* The memory and the clock of the device that a case runs on. A failure ends the process. */
#pragma once

#include "bench/support.h"

/* Enqueues some work. */
typedef ms_status bench_work(void *state, ms_error *error);

typedef struct {
    ms_backend_kind backend;
    void *stream;
    void *(*allocate)(size_t bytes);
    void (*release)(void *memory);
    void (*copy)(void *to, const void *from, size_t bytes); /* enqueued; in any direction */
    void (*fill)(void *to, int byte, size_t bytes);         /* enqueued */
    void (*wait)(void);

    /* The device's time for `repeats` of the work in a row, after its cache has been displaced. */
    ms_status (*time)(bench_work *work, void *state, int repeats, double *time_us, ms_error *error);

    void *(*allocate_pinned)(size_t bytes);
    void (*release_pinned)(void *memory);

    void (*enqueue_nothing)(void); /* an empty kernel, or NULL */

    /* Other ways to slice a range of f32 or f64 CSR, or NULL. Both arrays are on the device. */
    void (*slice_per_row)(const ms_csr *csr, int64_t first_row, int64_t first_col,
                          const ms_dense *out);
    ms_status (*time_cusparse)(const ms_csr *csr, const int32_t *host_offsets, int64_t first_row,
                               const ms_dense *out, double *time_us, ms_error *error);

    /* Colours a symmetric f32 matrix, or is NULL. All arrays are on the device. */
    ms_status (*time_csrcolor)(const ms_csr *csr, int32_t *colors, double *time_us,
                               ms_error *error);
} machine;

const machine *cpu_machine(void);

/* NULL if there is no GPU. */
const machine *gpu_machine(void);

/* Medians of 15 runs: of the device's time, and of the wall time until the work is done. */
ms_status median_device_us(const machine *on, bench_work *work, void *state, double *time_us,
                           ms_error *error);
ms_status median_wall_us(const machine *on, bench_work *work, void *state, double *time_us,
                         ms_error *error);

/* Sorts the values. */
double median(double *values, size_t count);
