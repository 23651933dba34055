/* The CPU's jobs, which backend/job.h describes. */
#pragma once

#include "backend/job.h"
#include "base/interrupt.h"
#include "base/threads.h"

/* A long job checks `interrupt`. No job fails for another reason than that, or lack of memory. */
typedef struct {
    ms_interrupt *interrupt;
    ms_error *error;
} ms_cpu;

#define MS_DECLARE_CPU_JOB(KIND, name, arguments, layouts)                                         \
    ms_status ms_cpu_##name(const ms_cpu *cpu, const ms_##arguments##_job *job);
MS_JOBS(MS_DECLARE_CPU_JOB)

/* Turns the `count` lengths from offsets[1] on into offsets, and returns the last. */
int64_t ms_cpu_scan(int64_t *offsets, int64_t count);
