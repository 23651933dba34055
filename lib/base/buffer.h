/* An array of bytes that grows. Running out of memory is noted, and checked once at the end. */
#pragma once

#include "base/dtype.h"

/* All zeros is empty. */
typedef struct {
    char *data;
    int64_t bytes, capacity;
    bool failed;
} ms_buffer;

bool ms_buffer_grow(ms_buffer *buffer, int64_t more_bytes);
void ms_buffer_free(ms_buffer *buffer);

/* Room for `bytes` behind the contents, or NULL. The caller adds what it uses to `bytes`. */
static inline char *ms_buffer_room(ms_buffer *buffer, int64_t bytes) {
    return (buffer->data && buffer->bytes + bytes <= buffer->capacity) ||
                   ms_buffer_grow(buffer, bytes)
               ? buffer->data + buffer->bytes
               : NULL;
}

static inline void ms_buffer_add(ms_buffer *buffer, const void *data, int64_t bytes) {
    char *room = bytes > 0 ? ms_buffer_room(buffer, bytes) : NULL;
    if (room) {
        memcpy(room, data, (size_t)bytes);
        buffer->bytes += bytes;
    }
}

static inline void ms_buffer_add_text(ms_buffer *buffer, const char *text) {
    ms_buffer_add(buffer, text, (int64_t)strlen(text));
}

static inline void ms_buffer_add_char(ms_buffer *buffer, char letter) {
    ms_buffer_add(buffer, &letter, 1);
}

/* Adds an i32 or an i64. */
static inline void ms_buffer_add_index(ms_buffer *buffer, int width, int64_t index) {
    const int32_t narrow = (int32_t)index;
    if (width == 4)
        ms_buffer_add(buffer, &narrow, 4);
    else
        ms_buffer_add(buffer, &index, 8);
}

/* Makes the buffer `count` items long, holding anything new. */
static inline void *ms_buffer_resize(ms_buffer *buffer, int64_t count, int64_t item_bytes) {
    const int64_t bytes = ms_times(count, item_bytes);
    if (!ms_buffer_room(buffer, bytes - buffer->bytes))
        return NULL;
    buffer->bytes = bytes;
    return buffer->data;
}

/* Adds formatted text, with a zero behind it that does not count among the bytes. */
__attribute__((format(printf, 2, 3))) void ms_buffer_printf(ms_buffer *buffer, const char *format,
                                                            ...);

/* For any array on the host. If it is large, huge pages save most of the time that page faults and
 * page locking would take. */
void ms_advise_huge_pages(void *array, int64_t bytes);
