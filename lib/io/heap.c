#include "io/heap.h"

#include "base/pages.h"

#include <stdlib.h>

bool ms_heap_grow(ms_heap *heap, int64_t more_bytes) {
    const int64_t page = sysconf(_SC_PAGESIZE), needed = heap->bytes + more_bytes;
    const int64_t capacity = ms_max(ms_max(needed, heap->capacity + heap->capacity / 2), 256);
    /* The system would promise more than the machine has, and kill the process when it is used. */
    const bool possible = capacity < MS_HUGE_ARRAY_BYTES || needed / page < sysconf(_SC_PHYS_PAGES);
    char *data = possible && !heap->failed ? realloc(heap->data, (size_t)capacity) : NULL;
    heap->failed = !data;
    if (!data)
        return false;
    heap->data = data;
    heap->capacity = capacity;
    ms_advise_huge_pages(data, capacity);
    return true;
}

void ms_heap_free(ms_heap *heap) {
    free(heap->data);
    *heap = (ms_heap){0};
}
