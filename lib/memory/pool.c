#include "memory/pool.h"

#include <stdlib.h>

static void report(ms_memory *memory) {
    ms_recorder_device_bytes(memory->recorder, memory->used_bytes + memory->pooled_bytes);
}

/* The link to the smallest pooled buffer that will do, or NULL. One that is somewhat too large will
 * do only while the budget is far from full; later its slack would cost a block its place. */
static ms_device_buffer **best_fit(ms_memory *memory, int64_t bytes) {
    const bool roomy = memory->used_bytes + bytes <= memory->budget_bytes / 2;
    const int64_t largest = roomy ? bytes + bytes / 8 : bytes;
    ms_device_buffer **best = NULL;
    for (ms_device_buffer **link = &memory->pool; *link; link = &(*link)->next) {
        const int64_t size = (*link)->bytes;
        if (size == bytes)
            return link;
        if (size > bytes && size <= largest && (!best || size < (*best)->bytes))
            best = link;
    }
    return best;
}

static ms_device_buffer *unlink_buffer(ms_memory *memory, ms_device_buffer **link) {
    ms_device_buffer *buffer = *link;
    *link = buffer->next;
    memory->pooled_bytes -= buffer->bytes;
    memory->pool_count--;
    return buffer;
}

static void *allocate(ms_memory *memory, int64_t bytes) {
    ms_device *device = memory->device;
    const ms_allocator *hook = &memory->allocator;
    return hook->allocate ? hook->allocate(hook->state, (size_t)bytes, device->stream)
                          : device->backend->allocate(device, bytes);
}

static ms_device_buffer *take_new(ms_memory *memory, int64_t bytes) {
    while (memory->used_bytes + memory->pooled_bytes + bytes > memory->budget_bytes)
        ms_pool_trim(memory, memory->pool_count - 1);
    ms_device_buffer *buffer = calloc(1, sizeof *buffer);
    if (!buffer)
        return NULL;
    const ms_span span = ms_span_on_host();
    buffer->bytes = bytes;
    buffer->data = allocate(memory, bytes);
    if (!buffer->data && memory->pool) {
        ms_pool_trim(memory, 0);
        (void)ms_memory_wait(memory, NULL); /* frees take effect in stream order */
        buffer->data = allocate(memory, bytes);
    }
    if (!buffer->data) {
        ms_recorder_cancel(memory->recorder, span);
        free(buffer);
        return NULL;
    }
    ms_recorder_event(memory->recorder, span, MS_EVENT_ALLOCATION, bytes);
    return buffer;
}

ms_device_buffer *ms_pool_take(ms_memory *memory, int64_t bytes) {
    bytes = ms_device_buffer_bytes(bytes);
    if (memory->used_bytes + bytes > memory->budget_bytes)
        return NULL;
    ms_device_buffer **link = best_fit(memory, bytes);
    ms_device_buffer *buffer = link ? unlink_buffer(memory, link) : take_new(memory, bytes);
    if (!buffer)
        return NULL;
    if (link)
        ms_recorder_event(memory->recorder, ms_span_on_host(), MS_EVENT_REUSE, buffer->bytes);
    memory->used_bytes += buffer->bytes;
    report(memory);
    return buffer;
}

void ms_pool_release(ms_memory *memory, ms_device_buffer *buffer) {
    if (!buffer)
        return;
    memory->used_bytes -= buffer->bytes;
    memory->pooled_bytes += buffer->bytes;
    memory->pool_count++;
    buffer->next = memory->pool;
    memory->pool = buffer;
}

static void free_pooled(ms_memory *memory, ms_device_buffer **link) {
    ms_device *device = memory->device;
    const ms_allocator *hook = &memory->allocator;
    ms_device_buffer *buffer = unlink_buffer(memory, link);
    const ms_span span = ms_span_on_host();
    if (hook->allocate)
        hook->release(hook->state, buffer->data, (size_t)buffer->bytes, device->stream);
    else
        device->backend->release(device, buffer->data, buffer->bytes);
    ms_recorder_event(memory->recorder, span, MS_EVENT_FREE, buffer->bytes);
    memory->unreturned_bytes += buffer->bytes;
    free(buffer);
}

void ms_pool_trim(ms_memory *memory, int64_t keep) {
    if (memory->pool_count <= keep)
        return;
    ms_device_buffer **link = &memory->pool;
    for (int64_t k = 0; k < keep && *link; k++)
        link = &(*link)->next;
    while (*link)
        free_pooled(memory, link);
    report(memory);
}

void ms_pool_shrink(ms_memory *memory, int64_t bytes) {
    for (ms_device_buffer **link = &memory->pool; *link;) {
        if ((*link)->bytes > bytes) {
            free_pooled(memory, link);
        } else {
            bytes -= (*link)->bytes;
            link = &(*link)->next;
        }
    }
    report(memory);
}
