#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define HUGE_ARRAY_BYTES (2 * MS_MIB)

void ms_advise_huge_pages(void *array, int64_t bytes) {
    if (bytes < HUGE_ARRAY_BYTES)
        return;
    const size_t into_page = (uintptr_t)array % (size_t)sysconf(_SC_PAGESIZE);
    (void)madvise((char *)array - into_page, (size_t)bytes + into_page, MADV_HUGEPAGE);
}

bool ms_buffer_grow(ms_buffer *buffer, int64_t more_bytes) {
    const int64_t page = sysconf(_SC_PAGESIZE), needed = buffer->bytes + more_bytes;
    const int64_t capacity = ms_max(ms_max(needed, buffer->capacity + buffer->capacity / 2), 256);
    /* The system would promise more than the machine has, and kill the process when it is used. */
    const bool possible = capacity < HUGE_ARRAY_BYTES || needed / page < sysconf(_SC_PHYS_PAGES);
    char *data = possible && !buffer->failed ? realloc(buffer->data, (size_t)capacity) : NULL;
    buffer->failed = !data;
    if (!data)
        return false;
    buffer->data = data;
    buffer->capacity = capacity;
    ms_advise_huge_pages(data, capacity);
    return true;
}

void ms_buffer_free(ms_buffer *buffer) {
    free(buffer->data);
    *buffer = (ms_buffer){0};
}

void ms_buffer_printf(ms_buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *room = ms_buffer_room(buffer, length + 1);
    if (!room)
        return;
    va_start(arguments, format);
    buffer->bytes += vsnprintf(room, (size_t)length + 1, format, arguments);
    va_end(arguments);
}
