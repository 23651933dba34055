#include "bench/machine/machine.h"

#include <stdlib.h>

enum { RUNS = 15 };

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare);
    return values[count / 2];
}

ms_status median_device_us(const machine *on, bench_work *work, void *state, double *time_us,
                           ms_error *error) {
    double times[RUNS];
    for (int run = 0; run < RUNS; run++)
        TRY(on->time(work, state, 1, &times[run], error));
    *time_us = median(times, RUNS);
    return MS_OK;
}

ms_status median_wall_us(const machine *on, bench_work *work, void *state, double *time_us,
                         ms_error *error) {
    double times[RUNS];
    on->wait();
    for (int run = 0; run < RUNS; run++) {
        const double began = now_us();
        TRY(work(state, error));
        on->wait();
        times[run] = now_us() - began;
    }
    *time_us = median(times, RUNS);
    return MS_OK;
}

static void *allocate(size_t bytes) {
    return host_array((int64_t)bytes, 1);
}

static void do_nothing(void) {}

static ms_status time_on_host(bench_work *work, void *state, int repeats, double *time_us,
                              ms_error *error) {
    const double began = now_us();
    for (int k = 0; k < repeats; k++)
        TRY(work(state, error));
    *time_us = now_us() - began;
    return MS_OK;
}

const machine *cpu_machine(void) {
    static const machine cpu = {.backend = MS_BACKEND_CPU,
                                .allocate = allocate,
                                .release = free,
                                .copy = threaded_copy,
                                .fill = threaded_fill,
                                .wait = do_nothing,
                                .time = time_on_host,
                                .allocate_pinned = allocate,
                                .release_pinned = free};
    return &cpu;
}

#ifndef BENCH_CUDA
const machine *gpu_machine(void) {
    return NULL;
}
#endif
