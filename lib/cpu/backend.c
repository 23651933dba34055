/* The backend table of the CPU. Its work is done when a call returns, so it has nothing to
 * order. */
#include "base/error.h"
#include "cpu/cpu.h"
#include "cpu/jobs.h"

#include <omp.h>
#include <pthread.h>
#include <stdlib.h>

typedef struct {
    ms_device device;
    ms_fault fault;
    int64_t answer;
} cpu_device;

static void dismiss_threads(void) {
    (void)omp_pause_resource_all(omp_pause_soft);
}

/* In a forked child, GNU OpenMP would wait for ever for the threads that its parent had. */
__attribute__((constructor)) static void guard_forks(void) {
    (void)pthread_atfork(dismiss_threads, NULL, NULL);
}

static ms_status run_job(const ms_job *job, ms_interrupt *interrupt, ms_error *error) {
    bool done = true;
    switch (job->kind) {
    case MS_JOB_SLICE: ms_cpu_slice(&job->slice); break;
    case MS_JOB_TRANSPOSE: ms_cpu_transpose(&job->slice); break;
    case MS_JOB_LOOKUP: ms_cpu_lookup(&job->slice); break;
    case MS_JOB_COUNT: ms_cpu_count(&job->pack); break;
    case MS_JOB_PACK: done = ms_cpu_pack(&job->pack); break;
    case MS_JOB_SUM_ROWS: ms_cpu_sum_rows(&job->sum); break;
    case MS_JOB_SUM_COLUMNS: ms_cpu_sum_columns(&job->sum); break;
    case MS_JOB_MAP_COLUMNS: ms_cpu_map_columns(&job->map); break;
    case MS_JOB_REINDEX: ms_cpu_reindex(&job->reindex); break;
    case MS_JOB_CHECK: ms_cpu_check(&job->check); break;
    case MS_JOB_FIT: ms_cpu_fit(&job->fit); break;
    case MS_JOB_ASSIGN: ms_cpu_assign(&job->assign); break;
    case MS_JOB_MERGE_COUNT: ms_cpu_merge_count(&job->assign); break;
    case MS_JOB_MERGE: ms_cpu_merge(&job->assign); break;
    case MS_JOB_FLIP: ms_cpu_flip(&job->flip); break;
    case MS_JOB_PRODUCT: return ms_cpu_product(&job->product, interrupt, error);
    case MS_JOB_SCATTER: done = ms_cpu_scatter(&job->scatter); break;
    case MS_JOB_GRAPH: done = ms_cpu_graph(&job->graph); break;
    case MS_JOB_CBOW_START: ms_cpu_cbow_start(&job->cbow); break;
    case MS_JOB_CBOW: ms_cpu_cbow(&job->cbow); break;
    }
    return done ? MS_OK : ms_fail_no_memory(error);
}

ms_status ms_cpu_run(const ms_job *job, ms_error *error) {
    return run_job(job, &(ms_interrupt){0}, error);
}

static void close_device(ms_device *device) {
    free(device);
}

static ms_status enter(ms_device *device, bool *capturing, ms_error *error) {
    (void)device, (void)error;
    *capturing = false;
    return MS_OK;
}

static void leave(ms_device *device) {
    (void)device;
}

static ms_status ignore_stream(ms_device *device, void *stream, ms_error *error) {
    (void)device, (void)stream, (void)error;
    return MS_OK;
}

static ms_status lead_stream(ms_device *device, void *stream, void *fence, ms_error *error) {
    (void)fence;
    return ignore_stream(device, stream, error);
}

static ms_status wait(ms_device *device, ms_error *error) {
    (void)device, (void)error;
    return MS_OK;
}

static ms_status copy(ms_device *device, const ms_copy *bytes, ms_error *error) {
    (void)device, (void)error;
    ms_copy_on_host(bytes);
    return MS_OK;
}

static ms_status size_workspace(ms_device *device, ms_job *job, ms_error *error) {
    (void)device, (void)error;
    job->workspace_bytes = 0;
    return MS_OK;
}

static ms_status run(ms_device *device, const ms_job *job, ms_error *error) {
    return run_job(job, &device->interrupt, error);
}

static const ms_backend backend = {
    .name = "cpu",
    .shares_host_memory = true,
    .close = close_device,
    .enter = enter,
    .leave = leave,
    .set_stream = ignore_stream,
    .follow_stream = ignore_stream,
    .lead_stream = lead_stream,
    .wait = wait,
    .copy = copy,
    .size_workspace = size_workspace,
    .run = run,
};

ms_status ms_cpu_open(ms_device **device, ms_error *error) {
    cpu_device *cpu = calloc(1, sizeof *cpu);
    if (!cpu)
        return ms_fail_no_memory(error);
    cpu->device = (ms_device){.backend = &backend,
                              .info = ms_cpu_describe(),
                              .fault = &cpu->fault,
                              .answer = &cpu->answer};
    cpu->device.free_bytes = cpu->device.info.memory_bytes;
    *device = &cpu->device;
    return MS_OK;
}
