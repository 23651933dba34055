/* One public call. It holds the context's lock, and a scope that is unwound when it ends, so the
 * functions that take a call can fail at any point without cleaning up. */
#pragma once

#include "base/error.h"
#include "memory/scope.h"
#include "runtime/context.h"

/* A job that a plan will run, and what the statistics count for it. */
typedef struct ms_step {
    ms_job job;
    int64_t bytes;
    struct ms_step *next;
} ms_step;

/* Of a plan on the CPU: the lists that every run reads anew, and has to check first. */
typedef struct {
    ms_axis lists[2];
    const char *nouns[2];
    int count;
} ms_live_lists;

typedef struct {
    ms_context *context;
    ms_memory *memory;
    ms_error *error;
    ms_scope scope;
    ms_conversion conversion;
    ms_step *steps, **next_step; /* if the second is set, jobs are recorded instead of being run */
    ms_live_lists live_lists;
    int outer_thread_limit; /* to be put back when it ends */
    bool entered, counted, ahead;

    ms_claim claim;
    bool released;
    /* While it is released, its share of the context's state. */
    ms_interrupt interrupt;
    ms_call_record record;
} ms_call;

/* `operation` names the call in the statistics; NULL keeps it out of them. A call that has begun
 * must be ended. It refuses a stream that is capturing, and reports an earlier bad index. */
ms_status ms_call_begin(ms_call *call, ms_context *context, const char *operation, ms_error *error);

/* The same for a call on matrices, which first waits for released calls that conflict with it. */
ms_status ms_call_begin_on(ms_call *call, ms_context *context, ms_operands operands,
                           const char *operation, ms_error *error);

/* The same for work that nobody has asked for yet, whose failure nobody sees. It leaves bad indices
 * and interrupts to a later call. */
ms_status ms_call_begin_ahead(ms_call *call, ms_context *context, ms_operands operands,
                              const char *operation, ms_error *error);

/* For a call that may be captured. It reports nothing by itself. */
ms_status ms_call_begin_capturable(ms_call *call, ms_context *context, const char *operation,
                                   ms_error *error);

/* Fails if a kernel that has run met an index on the device that was outside its axis. */
ms_status ms_call_report_fault(ms_call *call);

/* Fails if the host program wants the call stopped. Its operands must still be as they were. */
static inline ms_status ms_call_check_interrupt(ms_call *call) {
    return ms_interrupt_check(call->released ? &call->interrupt : &call->memory->device->interrupt,
                              call->error);
}

/* Bracket slow work that needs nothing of the context but the check above, so that other calls can
 * run. They cannot change this one's operands, but may move any block that is not pinned. Resuming
 * returns `status`, or fails if the stream has begun to capture. */
void ms_call_release(ms_call *call);
ms_status ms_call_resume(ms_call *call, ms_status status);

/* Returns `status`. */
ms_status ms_call_end(ms_call *call, ms_status status);

/* A call that cannot fail. The second gives up one of the context's handles; ms_call_end ends such
 * a call and keeps them all. */
void ms_call_begin_destructor(ms_call *call, ms_context *context);
void ms_call_end_destructor(ms_call *call);

/* A destructor that never waits for the lock: if that is taken, its holder runs the release before
 * it leaves. One of the context's handles is given up afterwards. */
struct ms_deferred_release {
    void (*run)(ms_call *call, ms_deferred_release *deferred);
    ms_deferred_release *next;
};

void ms_context_defer_release(ms_context *context, ms_deferred_release *deferred);

/* Moves all that the call holds to an object that the caller will own. */
void ms_call_move_scope(ms_call *call, ms_scope *to);

/* A loop releases what each round took: mark before the round, unwind after it. A plan keeps
 * all. */
static inline int64_t ms_call_mark(const ms_call *call) {
    return call->scope.count;
}

static inline void ms_call_unwind(ms_call *call, int64_t mark) {
    if (!call->next_step)
        ms_scope_unwind(&call->scope, mark);
}

/* Gives the job its workspace, and enqueues it. `bytes` is about what it reads and writes. */
ms_status ms_call_run(ms_call *call, ms_job *job, int64_t bytes);

/* The two halves of that, for a caller that must know it has room before it changes anything. */
ms_status ms_call_give_workspace(ms_call *call, ms_job *job);
ms_status ms_call_enqueue(ms_call *call, const ms_job *job, int64_t bytes);

/* Waits, and reports an index on the device that was outside its axis. */
ms_status ms_call_wait(ms_call *call);

/* Runs a job that writes the device's `scalar`, and waits for that. */
ms_status ms_call_run_scalar(ms_call *call, ms_job *job, int64_t bytes, int64_t *scalar);

/* The most that a buffer which data only passes through should take. */
int64_t ms_call_staging_bytes(const ms_call *call);

/* Makes a checked vector readable by kernels. */
ms_status ms_call_acquire_vector(ms_call *call, const ms_vector *vector, const void **data);
