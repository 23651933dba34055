#include "runtime/context.h"

#include "backend/fault.h"
#include "base/machine/system.h"
#include "base/options.h"
#include "base/threads.h"
#include "cpu/cpu.h"
#include "cuda/cuda.h"
#include "memory/headroom.h"
#include "memory/host.h"
#include "memory/lifetime.h"
#include "memory/pool.h"
#include "memory/sources/source.h"
#include "memory/sources/staging.h"
#include "runtime/bounds.h"

#include <stdatomic.h>
#include <stdlib.h>

/* Small enough that losing a block to eviction costs little, large enough to keep launches few. */
enum { BLOCKS_PER_BUDGET = 64 };
#define LARGEST_DEFAULT_BLOCK_BYTES MS_GIB

/* The first time, it says why a GPU that is there is passed over. */
static bool has_usable_gpu(void) {
    static atomic_flag said = ATOMIC_FLAG_INIT;
    int count = 0;
    ms_error reason;
    if (ms_cuda_count(&count, &reason) != MS_OK && !atomic_flag_test_and_set(&said)) {
        ms_error_prefix(&reason, "using the CPU, because ");
        ms_error_print_unseen(&reason);
    }
    return count > 0;
}

static ms_status choose_backend(ms_backend_kind *backend, int device, ms_error *error) {
    if (*backend == MS_BACKEND_AUTO) /* a number other than 0 can only mean a GPU */
        *backend = device != 0 || has_usable_gpu() ? MS_BACKEND_CUDA : MS_BACKEND_CPU;
    if (*backend != MS_BACKEND_CPU && *backend != MS_BACKEND_CUDA)
        return ms_fail(error, MS_ERROR_ARGUMENT, "%d is not a backend", (int)*backend);
    return MS_OK;
}

int ms_device_count(void) {
    int count = 0;
    (void)ms_cuda_count(&count, NULL);
    return count;
}

ms_status ms_device_check(ms_error *error) {
    int count = 0;
    return ms_cuda_count(&count, error);
}

ms_status ms_device_describe(ms_backend_kind backend, int device, ms_device_info *info,
                             ms_error *error) {
    MS_REQUIRE(info, error);
    MS_TRY(choose_backend(&backend, device, error));
    ms_device_info ours = ms_cpu_describe();
    if (backend == MS_BACKEND_CUDA)
        MS_TRY(ms_cuda_describe(device, &ours, error));
    return ms_info_write(info, &ours, sizeof ours, error);
}

static ms_status read_options(const ms_context_options *theirs, ms_context_options *ours,
                              ms_error *error) {
    MS_TRY(ms_options_read(ours, sizeof *ours, theirs, error));
    if (ours->budget_bytes < 0 || ours->host_budget_bytes < 0 || ours->block_bytes < 0 ||
        ours->cache_bytes < 0)
        return ms_fail(error, MS_ERROR_ARGUMENT, "a budget or the block size is negative");
    if (ours->threads < 0)
        return ms_fail(error, MS_ERROR_ARGUMENT, "the number of threads is negative");
    if ((unsigned)ours->eviction > MS_EVICT_FEWEST_EVICTIONS)
        return ms_fail(error, MS_ERROR_ARGUMENT, "%d is not an eviction policy",
                       (int)ours->eviction);
    if (!ours->allocator.allocate != !ours->allocator.release)
        return ms_fail(error, MS_ERROR_ARGUMENT, "an allocator needs both of its functions");
    return MS_OK;
}

static int64_t or_default(int64_t bytes, int64_t fallback) {
    return ms_min(bytes > 0 ? bytes : fallback, MS_TOO_LARGE / 2);
}

static ms_status start(ms_device *device, const ms_context_options *options, double began_seconds,
                       ms_context **result, ms_error *error) {
    const int64_t host_limit = ms_memory_limit();
    const int64_t budget = or_default(options->budget_bytes, device->free_bytes / 10 * 9);
    const ms_recorder_setup setup = {.backend_name = device->backend->name,
                                     .device_name = device->info.name,
                                     .startup_seconds = ms_now_seconds() - began_seconds,
                                     .budget_bytes = budget,
                                     .peak_bytes_per_second = device->info.peak_bytes_per_second,
                                     .time_device = options->time_device || options->trace,
                                     .trace = options->trace,
                                     .clock = device->clock};
    ms_context *context = malloc(sizeof *context);
    ms_recorder *recorder = context ? ms_recorder_create(&setup) : NULL;
    if (!recorder) {
        free(context);
        device->backend->close(device);
        return ms_fail_no_memory(error);
    }
    *context = (ms_context){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .queue_lock = PTHREAD_MUTEX_INITIALIZER,
        .claims = {.withdrawn = PTHREAD_COND_INITIALIZER},
        .handles = 1,
        .threads = options->threads ? (int)ms_min(options->threads, MS_MOST_THREADS)
                                    : ms_default_threads(),
        .memory = {.device = device,
                   .recorder = recorder,
                   .allocator = options->allocator,
                   .policy = options->eviction,
                   .budget_bytes = budget,
                   .host_budget_bytes =
                       or_default(options->host_budget_bytes, ms_default_host_budget(host_limit)),
                   .cache_bytes = or_default(options->cache_bytes, MS_TOO_LARGE),
                   .host_limit_bytes = host_limit},
        .block_bytes = or_default(options->block_bytes, ms_clamp(budget / BLOCKS_PER_BUDGET, MS_KIB,
                                                                 LARGEST_DEFAULT_BLOCK_BYTES))};
    context->memory.staging_bytes =
        ms_clamp(ms_min(context->block_bytes, context->memory.host_budget_bytes / 32), 1,
                 MS_SOURCE_RUN_BYTES);
    context->memory.headroom = ms_headroom_begin(device, options);
    if (device->info.backend == MS_BACKEND_CPU)
        device->info.processors = context->threads;
    device->interrupt =
        (ms_interrupt){.interrupted = options->interrupted, .state = options->interrupted_state};
    ms_exit_dump_add(&context->exit_dump, &context->lock, &context->memory);
    *result = context;
    return MS_OK;
}

ms_status ms_context_create_on(ms_device *device, const ms_context_options *options,
                               ms_context **context, ms_error *error) {
    ms_context_options ours;
    const ms_status status = read_options(options, &ours, error);
    if (status == MS_OK)
        return start(device, &ours, ms_now_seconds(), context, error);
    device->backend->close(device);
    return status;
}

ms_status ms_context_create(const ms_context_options *options, ms_context **context,
                            ms_error *error) {
    MS_REQUIRE(context, error);
    const double began_seconds = ms_now_seconds();
    ms_context_options ours;
    MS_TRY(read_options(options, &ours, error));
    MS_TRY(choose_backend(&ours.backend, ours.device, error));
    ms_device *device = NULL;
    MS_TRY(ours.backend == MS_BACKEND_CUDA ? ms_cuda_open(ours.device, &device, error)
                                           : ms_cpu_open(&device, error));
    return start(device, &ours, began_seconds, context, error);
}

int64_t ms_context_host_budget(const ms_context *context) {
    return context->memory.host_budget_bytes;
}

int ms_limit_threads_for(const ms_context *context) {
    return ms_limit_threads(context->threads);
}

void ms_context_end(ms_context *context) {
    ms_memory *memory = &context->memory;
    ms_device *device = memory->device;
    const bool dumped = ms_exit_dump_remove(&context->exit_dump);
    bool capturing = false;
    const bool entered = device->backend->enter(device, &capturing, NULL) == MS_OK;
    if (capturing) /* waiting would spoil the caller's capture */
        (void)device->backend->set_stream(device, NULL, NULL);
    memory->capturing = false;
    (void)ms_memory_wait(memory, NULL);
    ms_error unseen;
    if (entered && ms_fault_report(device, &unseen) != MS_OK)
        ms_error_print_unseen(&unseen);
    ms_blocks_reap(memory);
    if (!dumped && ms_recorder_dump_for_process(memory->recorder, &unseen) != MS_OK)
        ms_error_print_unseen(&unseen);
    ms_pool_trim(memory, 0);
    ms_staging_trim(memory);
    ms_host_trim(memory);
    ms_recorder_destroy(memory->recorder);
    if (entered)
        device->backend->leave(device);
    device->backend->close(device);
    ms_external_owners_release(memory->retired);
    if (memory->allocator.close)
        memory->allocator.close(memory->allocator.state);
    (void)pthread_mutex_destroy(&context->lock);
    (void)pthread_mutex_destroy(&context->queue_lock);
    (void)pthread_cond_destroy(&context->claims.withdrawn);
    free(context);
}
