/* Time, on the host and on a device. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* Seconds since some fixed moment. */
static inline double ms_now_seconds(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* It wraps around for times that are centuries away, as a file's may be. */
static inline int64_t ms_nanoseconds(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * 1000000000U + (uint64_t)time.tv_nsec);
}

/* The two queues of a device. */
typedef enum {
    MS_STREAM_WORK = 0, /* the context's current stream */
    MS_STREAM_COPY,     /* its private stream, for prefetching */
} ms_stream_role;

/* Timestamps that a device takes in the order of its work. None of the functions waits. */
typedef struct {
    /* A reusable mark, or NULL if none can be made. */
    void *(*create)(void *state);
    void (*destroy)(void *state, void *mark);
    /* Sets the mark when the work now enqueued on `role` is done. Costs the device a microsecond
     * or two. */
    void (*record)(void *state, void *mark, ms_stream_role role);
    /* False until both marks are set. The result has the precision of a float. */
    bool (*elapsed)(void *state, void *from, void *to, double *seconds);
    void *state;
} ms_device_clock;
