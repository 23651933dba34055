/* A copy of bytes, described. */
#pragma once

#include "base/clock.h"

#include <stdint.h>

typedef enum {
    MS_COPY_TO_DEVICE,
    MS_COPY_FROM_DEVICE,
    MS_COPY_ON_DEVICE,
} ms_direction;

/* `rows` runs of `row_bytes`. A source on the host has been read when `copy` returns, except that
 * the copy stream reads a page-locked one in its own order. A destination on the host is written by
 * the next `wait` at the latest. Page-locked memory, by its device address, counts as the
 * device's. */
typedef struct {
    void *to;
    const void *from;
    int64_t row_bytes, rows, to_pitch, from_pitch;
    ms_direction direction;
    ms_stream_role role;
} ms_copy;

/* Makes the copy at once, in threads, between addresses that the host can use. */
void ms_copy_on_host(const ms_copy *copy);
