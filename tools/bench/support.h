/* Host memory and time, for every part of the benchmark. */
#pragma once

#include "failure.h"

#include <matslice/matslice.h>

/* Uninitialised memory, to be freed with free(). Ends the process if there is none. */
__attribute__((malloc, returns_nonnull)) void *host_array(int64_t count, size_t item_bytes);

/* memcpy and memset on every thread. */
void threaded_copy(void *to, const void *from, size_t bytes);
void threaded_fill(void *to, int byte, size_t bytes);

/* Microseconds since some fixed moment. */
double now_us(void);

static inline int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline size_t bytes_of(int64_t count, ms_dtype dtype) {
    return (size_t)count * ms_dtype_size(dtype);
}
