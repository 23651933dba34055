/* The backend table: the little that a device has to provide. Validation, residency and the
 * division of an operation into jobs all sit above it. The context's lock covers every call but
 * `upload`. */
#pragma once

#include "backend/job.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/interrupt.h"
#include "layout/copy.h"

#include <matslice/context.h>

typedef struct ms_backend ms_backend;

/* An open device. A backend's own state begins with one. */
typedef struct {
    const ms_backend *backend;
    ms_device_info info;
    int64_t free_bytes; /* when it was opened */
    void *stream;       /* the work stream's */
    ms_fault *fault;    /* the host and the kernels can both write it */
    int64_t *scalar;    /* likewise: a job's one-number result, valid after a wait */
    ms_device_clock clock;
    ms_interrupt interrupt; /* a backend whose jobs run on the calling thread checks it too */
} ms_device;

struct ms_backend {
    const char *name;
    /* Device memory is host memory and work is done when a call returns, so blocks never move.
     * Such a backend needs no `join`, no fences, and no `upload`, and none of the five functions on
     * memory. */
    bool shares_host_memory;

    void (*close)(ms_device *device);

    /* Bracket every public call. `leave` follows only if `enter` succeeded. */
    ms_status (*enter)(ms_device *device, bool *capturing, ms_error *error);
    void (*leave)(ms_device *device);

    /* Moves the work stream to `stream`, or to the device's own if NULL, keeping its order. */
    ms_status (*set_stream)(ms_device *device, void *stream, ms_error *error);
    /* Orders later work after what is now enqueued on another stream. This and the next fail with
     * MS_ERROR_STATE if either stream is capturing. */
    ms_status (*follow_stream)(ms_device *device, void *stream, ms_error *error);
    /* Orders another stream's later work after a fence, or if NULL after the work enqueued now. */
    ms_status (*lead_stream)(ms_device *device, void *stream, void *fence, ms_error *error);
    /* Puts a fence after the work enqueued now. `*fence` is NULL, or one to use again. */
    ms_status (*set_fence)(ms_device *device, void **fence, ms_error *error);
    void (*drop_fence)(ms_device *device, void *fence);
    /* Orders what is later enqueued on `role` after what is now enqueued on the other. */
    ms_status (*join)(ms_device *device, ms_stream_role role, ms_error *error);
    /* Waits for both streams. */
    ms_status (*wait)(ms_device *device, ms_error *error);

    /* What nobody holds just now. What we release counts only after the next `wait`. */
    int64_t (*free_bytes)(ms_device *device);
    /* In the order of the work stream. NULL if the device has no room. */
    void *(*allocate)(ms_device *device, int64_t bytes);
    void (*release)(ms_device *device, void *memory, int64_t bytes);

    /* Lets kernels use whole pages of host memory, at the address returned; NULL if it cannot.
     * No work uses them any more when they are unlocked. */
    void *(*page_lock)(ms_device *device, void *memory, int64_t bytes);
    void (*page_unlock)(ms_device *device, void *memory);

    ms_status (*copy)(ms_device *device, const ms_copy *copy, ms_error *error);
    /* Copies from page-locked memory to the device in the order of the copy stream, and sleeps
     * until that is done. Any number of threads may call it at any time, with no `enter`. */
    ms_status (*upload)(ms_device *device, const ms_copy *copies, int count, ms_error *error);

    /* Sets job->workspace_bytes. */
    ms_status (*size_workspace)(ms_device *device, ms_job *job, ms_error *error);
    /* Enqueues the job on the work stream. */
    ms_status (*run)(ms_device *device, const ms_job *job, ms_error *error);
};

static inline ms_status ms_fail_capturing(ms_error *error) {
    return ms_fail(error, MS_ERROR_STATE,
                   "the stream is capturing a graph: make a plan beforehand, and run that");
}
