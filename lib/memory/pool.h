/* Device memory within the budget, pooled. The pool evicts nothing: see residency.h for that. */
#pragma once

#include "layout/layout.h"
#include "memory/manager.h"

struct ms_device_buffer {
    void *data;
    int64_t bytes;
    ms_device_buffer *next; /* in the pool */
};

static inline int64_t ms_device_buffer_bytes(int64_t bytes) {
    return ms_round_up(ms_max(bytes, 1), MS_ARRAY_ALIGNMENT);
}

/* NULL if the buffers in use leave no room in the budget, or the device has none. */
ms_device_buffer *ms_pool_take(ms_memory *memory, int64_t bytes);

/* Accepts NULL. Calls nothing on the device. */
void ms_pool_release(ms_memory *memory, ms_device_buffer *buffer);

/* Frees all but the `keep` most recently released buffers. */
void ms_pool_trim(ms_memory *memory, int64_t keep);

/* Frees all but the most recently released buffers that fit in `bytes`. */
void ms_pool_shrink(ms_memory *memory, int64_t bytes);
