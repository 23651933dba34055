/* An array of bytes that grows. Running out of memory is noted, and checked once at the end. */
#ifndef MS_IO_HEAP_H
#define MS_IO_HEAP_H

#include "base/dtype.h"

/* All zeros is empty. */
typedef struct {
    char *data;
    int64_t bytes, capacity;
    bool failed;
} ms_heap;

bool ms_heap_grow(ms_heap *heap, int64_t more_bytes);
void ms_heap_free(ms_heap *heap);

/* Room for `bytes` behind the contents, or NULL. The caller adds what it uses to `bytes`. */
static inline char *ms_heap_room(ms_heap *heap, int64_t bytes) {
    return (heap->data && heap->bytes + bytes <= heap->capacity) || ms_heap_grow(heap, bytes)
               ? heap->data + heap->bytes
               : NULL;
}

static inline void ms_heap_add(ms_heap *heap, const void *data, int64_t bytes) {
    char *room = bytes > 0 ? ms_heap_room(heap, bytes) : NULL;
    if (room) {
        memcpy(room, data, (size_t)bytes);
        heap->bytes += bytes;
    }
}

static inline void ms_heap_add_text(ms_heap *heap, const char *text) {
    ms_heap_add(heap, text, (int64_t)strlen(text));
}

static inline void ms_heap_add_char(ms_heap *heap, char letter) {
    ms_heap_add(heap, &letter, 1);
}

/* Adds an i32 or an i64. */
static inline void ms_heap_add_index(ms_heap *heap, int width, int64_t index) {
    const int32_t narrow = (int32_t)index;
    if (width == 4)
        ms_heap_add(heap, &narrow, 4);
    else
        ms_heap_add(heap, &index, 8);
}

/* Makes the heap `count` items long, holding anything new. */
static inline void *ms_heap_resize(ms_heap *heap, int64_t count, int64_t item_bytes) {
    const int64_t bytes = ms_times(count, item_bytes);
    if (!ms_heap_room(heap, bytes - heap->bytes))
        return NULL;
    heap->bytes = bytes;
    return heap->data;
}

#endif
