#include "runtime/call.h"

#include "backend/fault.h"
#include "base/threads.h"
#include "memory/headroom.h"

/* Larger transfers are no faster. */
#define MOST_STAGING_BYTES (32 * MS_MIB)

static ms_status enter_device(ms_call *call, ms_error *error) {
    ms_device *device = call->memory->device;
    const ms_status status = device->backend->enter(device, &call->memory->capturing, error);
    call->entered = status == MS_OK;
    return status;
}

static void leave_device(const ms_call *call) {
    if (call->entered)
        call->memory->device->backend->leave(call->memory->device);
}

static ms_status enter_locked(ms_call *call, ms_context *context, ms_error *error) {
    call->context = context;
    call->memory = &context->memory;
    call->error = error;
    call->conversion = MS_CONVERTS_NOTHING;
    call->next_step = NULL;
    call->counted = call->ahead = call->released = false;
    call->live_lists.count = 0;
    call->outer_thread_limit = ms_limit_threads(context->threads);
    ms_scope_init(&call->scope, call->memory);
    call->memory->device->interrupt.allowed = true;
    call->memory->device->interrupt.due_seconds = 0;
    return enter_device(call, error);
}

static ms_status enter(ms_call *call, ms_context *context, ms_operands operands, ms_error *error) {
    call->claim.operands = operands;
    (void)pthread_mutex_lock(&context->lock);
    ms_claims_await(&context->claims, &call->claim, &context->lock);
    return enter_locked(call, context, error);
}

/* Returns with the queue lock held, so that no deferred release is left behind when the lock is. */
static void run_deferred(ms_call *call) {
    ms_context *context = call->context;
    (void)pthread_mutex_lock(&context->queue_lock);
    while (context->deferred_releases) {
        ms_deferred_release *deferred = context->deferred_releases;
        context->deferred_releases = deferred->next;
        (void)pthread_mutex_unlock(&context->queue_lock);
        deferred->run(call, deferred);
        context->handles--;
        ms_memory_collect(call->memory);
        (void)pthread_mutex_lock(&context->queue_lock);
    }
}

/* Returns whether the context has lost its last handle. */
static bool leave(ms_call *call, bool succeeded) {
    ms_context *context = call->context;
    ms_memory *memory = call->memory;
    ms_scope_unwind(&call->scope, 0);
    ms_memory_collect(memory);
    if (call->counted)
        ms_recorder_operation_end(memory->recorder, succeeded, call->conversion);
    run_deferred(call);
    leave_device(call);
    (void)ms_limit_threads(call->outer_thread_limit);
    const bool abandoned = context->handles == 0;
    ms_external_owner *retired = memory->retired;
    memory->retired = NULL;
    (void)pthread_mutex_unlock(&context->lock);
    (void)pthread_mutex_unlock(&context->queue_lock);
    ms_external_owners_release(retired);
    return abandoned;
}

void ms_context_defer_release(ms_context *context, ms_deferred_release *deferred) {
    (void)pthread_mutex_lock(&context->queue_lock);
    deferred->next = context->deferred_releases;
    context->deferred_releases = deferred;
    const bool idle = pthread_mutex_trylock(&context->lock) == 0;
    (void)pthread_mutex_unlock(&context->queue_lock);
    if (!idle)
        return;
    ms_call call;
    (void)enter_locked(&call, context, NULL);
    if (leave(&call, true))
        ms_context_end(context);
}

static ms_status begin_capturable(ms_call *call, ms_context *context, ms_operands operands,
                                  const char *operation, ms_error *error) {
    const ms_status status = enter(call, context, operands, error);
    if (status != MS_OK)
        return ms_call_end(call, status);
    call->counted = operation != NULL;
    if (operation)
        ms_recorder_operation_begin(call->memory->recorder, operation);
    return MS_OK;
}

ms_status ms_call_begin_capturable(ms_call *call, ms_context *context, const char *operation,
                                   ms_error *error) {
    return begin_capturable(call, context, (ms_operands){0}, operation, error);
}

ms_status ms_call_report_fault(ms_call *call) {
    return call->ahead || call->memory->capturing
               ? MS_OK
               : ms_fault_report(call->memory->device, call->error);
}

static ms_status begin(ms_call *call, ms_context *context, ms_operands operands,
                       const char *operation, bool ahead, ms_error *error) {
    MS_TRY(begin_capturable(call, context, operands, operation, error));
    call->ahead = ahead;
    call->memory->device->interrupt.allowed = !ahead;
    const ms_status status =
        call->memory->capturing ? ms_fail_capturing(error) : ms_call_report_fault(call);
    if (status != MS_OK)
        return ms_call_end(call, status);
    ms_headroom_restore(call->memory);
    return MS_OK;
}

ms_status ms_call_begin(ms_call *call, ms_context *context, const char *operation,
                        ms_error *error) {
    return begin(call, context, (ms_operands){0}, operation, false, error);
}

ms_status ms_call_begin_on(ms_call *call, ms_context *context, ms_operands operands,
                           const char *operation, ms_error *error) {
    return begin(call, context, operands, operation, false, error);
}

ms_status ms_call_begin_ahead(ms_call *call, ms_context *context, ms_operands operands,
                              const char *operation, ms_error *error) {
    return begin(call, context, operands, operation, true, error);
}

/* Releases that were deferred until now are run by the next call that ends. */
void ms_call_release(ms_call *call) {
    ms_context *context = call->context;
    call->released = true;
    call->interrupt = call->memory->device->interrupt;
    call->record = ms_recorder_suspend(call->memory->recorder);
    leave_device(call);
    ms_claims_post(&context->claims, &call->claim);
    (void)pthread_mutex_unlock(&context->lock);
}

ms_status ms_call_resume(ms_call *call, ms_status status) {
    ms_context *context = call->context;
    ms_error *error = status == MS_OK ? call->error : NULL;
    (void)pthread_mutex_lock(&context->lock);
    ms_claims_withdraw(&context->claims, &call->claim);
    call->released = false;
    call->memory->device->interrupt = call->interrupt;
    ms_recorder_resume(call->memory->recorder, call->record);
    const ms_status entered = enter_device(call, error);
    MS_TRY(status);
    MS_TRY(entered);
    return call->memory->capturing ? ms_fail_capturing(error) : MS_OK;
}

ms_status ms_call_end(ms_call *call, ms_status status) {
    (void)leave(call, status == MS_OK);
    return status;
}

void ms_call_begin_destructor(ms_call *call, ms_context *context) {
    (void)enter(call, context, (ms_operands){0}, NULL);
}

void ms_call_end_destructor(ms_call *call) {
    call->context->handles--;
    if (leave(call, true))
        ms_context_end(call->context);
}

void ms_call_move_scope(ms_call *call, ms_scope *to) {
    *to = call->scope;
    ms_scope_init(&call->scope, call->memory);
    call->context->handles++;
}

static ms_status add_step(ms_call *call, const ms_job *job, int64_t bytes) {
    ms_step *step = NULL;
    MS_TRY(ms_scope_host(&call->scope, 1, sizeof *step, &step, call->error));
    *step = (ms_step){.job = *job, .bytes = bytes};
    *call->next_step = step;
    call->next_step = &step->next;
    return MS_OK;
}

ms_status ms_call_enqueue(ms_call *call, const ms_job *job, int64_t bytes) {
    if (call->next_step)
        return add_step(call, job, bytes);
    ms_memory *memory = call->memory;
    ms_device *device = memory->device;
    if (memory->capturing)
        return device->backend->run(device, job, call->error);
    const ms_span span = ms_recorder_work_begin(memory->recorder);
    const ms_status status = device->backend->run(device, job, call->error);
    ms_recorder_work_end(memory->recorder, span, status == MS_OK ? bytes : 0);
    return status;
}

ms_status ms_call_give_workspace(ms_call *call, ms_job *job) {
    ms_device *device = call->memory->device;
    MS_TRY(device->backend->size_workspace(device, job, call->error));
    job->workspace = NULL;
    if (job->workspace_bytes == 0)
        return MS_OK;
    /* Jobs on graphs go about their workspace at random, which is too slow across the bus. */
    return (job->kind == MS_JOB_GRAPH ? ms_scope_resident : ms_scope_scratch)(
        &call->scope, job->workspace_bytes, 1, &job->workspace, call->error);
}

ms_status ms_call_run(ms_call *call, ms_job *job, int64_t bytes) {
    MS_TRY(ms_call_give_workspace(call, job));
    return ms_call_enqueue(call, job, bytes);
}

ms_status ms_call_wait(ms_call *call) {
    MS_TRY(ms_memory_wait(call->memory, call->error));
    return ms_call_report_fault(call);
}

ms_status ms_call_run_scalar(ms_call *call, ms_job *job, int64_t bytes, int64_t *scalar) {
    MS_TRY(ms_call_run(call, job, bytes));
    MS_TRY(ms_call_wait(call));
    *scalar = *call->memory->device->scalar;
    return MS_OK;
}

int64_t ms_call_staging_bytes(const ms_call *call) {
    const ms_memory *memory = call->memory;
    return ms_clamp(ms_min(ms_memory_reserve(memory) / 4, memory->host_budget_bytes / 32),
                    MS_ARRAY_ALIGNMENT, MOST_STAGING_BYTES);
}

ms_status ms_call_acquire_vector(ms_call *call, const ms_vector *vector, const void **data) {
    *data = vector->data;
    if (vector->location == MS_DEVICE || (ms_memory_is_shared(call->memory) && !call->next_step))
        return MS_OK;
    return ms_scope_upload(&call->scope, vector->data, vector->count * ms_width(vector->dtype),
                           data, call->error);
}
