/* What a context records as it works. The context's lock covers every call. Recording never fails
 * and never waits for the device. */
#pragma once

#include "base/clock.h"

#include <matslice/matrix.h>
#include <matslice/stats.h>

typedef struct ms_recorder ms_recorder;

typedef enum {
    MS_EVENT_ALLOCATION,  /* device memory from the driver or the caller's allocator */
    MS_EVENT_REUSE,       /* device memory from the pool */
    MS_EVENT_FREE,        /* device memory given back */
    MS_EVENT_PAGE_LOCK,   /* host memory made visible to the device */
    MS_EVENT_READ_WAIT,   /* a call had to wait for rows from a source */
    MS_EVENT_TO_DEVICE,   /* a copy; timed on the device */
    MS_EVENT_FROM_DEVICE, /* a copy; timed on the device */
    MS_EVENT_STREAMED, /* rows that a kernel used in host memory; their time is the operation's */
    MS_EVENT_EVICTION_BUDGET,   /* to stay within the budget */
    MS_EVENT_EVICTION_PRESSURE, /* someone else has taken the device's memory */
    MS_EVENT_EVICTION_REQUEST,  /* ms_matrix_evict */
    MS_EVENT_KINDS,
} ms_event_kind;

/* Whether an operation also counts as a conversion between layouts. */
typedef enum {
    MS_CONVERTS_NOTHING = 0,
    MS_CONVERTS_TO_DENSE,
    MS_CONVERTS_TO_SPARSE,
} ms_conversion;

typedef struct {
    const char *backend_name, *device_name; /* copied */
    double startup_seconds;
    int64_t budget_bytes;
    double peak_bytes_per_second; /* 0 if unknown */
    bool time_device, trace;
    /* All NULL for a backend whose work is done when the call returns: the host's clock times it,
     * whether or not `time_device` is set. */
    ms_device_clock clock;
} ms_recorder_setup;

/* Something that has begun. Spans may nest, and each is ended exactly once. */
typedef struct {
    double host_seconds;
    void *mark;
    ms_stream_role role;
} ms_span;

/* The operation that a call is in. All zeros is none. */
typedef struct {
    const char *name;
    double start_seconds;
    int64_t bytes;
    bool streaming; /* the next kernels use host memory */
} ms_call_record;

/* What one thread has read from sources, in one read or in several that followed each other. */
typedef struct {
    int thread; /* 0 for a call's own, and else which of those that read for it */
    double start_seconds, seconds;
    int64_t reads, bytes; /* the second as we store them */
    ms_read_cost cost;
} ms_source_reading;

/* NULL if the host is out of memory. */
ms_recorder *ms_recorder_create(const ms_recorder_setup *setup);
void ms_recorder_destroy(ms_recorder *recorder);

/* Begins something that the host does, or that is enqueued on a stream of the device. */
ms_span ms_span_on_host(void);
ms_span ms_span_on_device(ms_recorder *recorder, ms_stream_role role);

/* Ends a span as an event, or as nothing because it failed. MS_EVENT_STREAMED comes before the
 * ms_recorder_work_begin of the kernels that use the rows: their time then counts as the bus's. */
void ms_recorder_event(ms_recorder *recorder, ms_span span, ms_event_kind kind, int64_t bytes);
void ms_recorder_cancel(ms_recorder *recorder, ms_span span);

/* Brackets a public operation, such as "slice"; `name` is static. Operations do not nest. Each is
 * an NVTX range, and counts one call if it succeeded. */
void ms_recorder_operation_begin(ms_recorder *recorder, const char *name);
void ms_recorder_operation_end(ms_recorder *recorder, bool succeeded, ms_conversion conversion);

/* Bracket the time in which other calls may run. */
ms_call_record ms_recorder_suspend(ms_recorder *recorder);
void ms_recorder_resume(ms_recorder *recorder, ms_call_record record);

/* Count what was done without the context's lock. An upload follows its reading on the same thread,
 * and the host's clock times it. */
void ms_recorder_source_read(ms_recorder *recorder, const ms_source_reading *reading);
void ms_recorder_upload(ms_recorder *recorder, const ms_source_reading *reading, int64_t bytes,
                        double seconds);

/* Brackets kernels of the current operation, which read and write `bytes`. An operation's time is
 * that of its kernels, so it leaves out the transfers between them. Not for work that is
 * captured into a graph, whose marks would never be set. */
ms_span ms_recorder_work_begin(ms_recorder *recorder);
void ms_recorder_work_end(ms_recorder *recorder, ms_span span, int64_t bytes);

void ms_recorder_budget(ms_recorder *recorder, int64_t bytes);

/* The device bytes now held, pool included. */
void ms_recorder_device_bytes(ms_recorder *recorder, int64_t bytes);

/* A whole block went to the device, beside the MS_EVENT_TO_DEVICE of its arrays. `again` says that
 * it had been there before and was evicted. */
void ms_recorder_block_uploaded(ms_recorder *recorder, int64_t bytes, bool again);

void ms_recorder_block_packed(ms_recorder *recorder, int64_t bytes, int64_t saved_bytes);

/* The budget that would now hold all blocks in use, and the scratch. The peak is kept. */
void ms_recorder_demand(ms_recorder *recorder, int64_t bytes);

/* Whether the two readers below need the device to have finished, to include all of its time. */
bool ms_recorder_times_device(const ms_recorder *recorder);

ms_status ms_recorder_snapshot(ms_recorder *recorder, ms_stats **stats, ms_error *error);

/* What MATSLICE_STATS names, or NULL. */
const char *ms_process_dump_path(void);

/* Adds a context that ends to the dump that MATSLICE_STATS names, if it names one. */
ms_status ms_recorder_dump_for_process(ms_recorder *recorder, ms_error *error);
ms_status ms_recorder_write_trace(ms_recorder *recorder, const char *path, ms_error *error);
void ms_recorder_reset(ms_recorder *recorder);
