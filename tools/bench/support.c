#include "bench/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { HUGE_PAGE_BYTES = 2 << 20, CACHE_LINE_BYTES = 64 };

/* Large arrays ask for huge pages, as NumPy's do: faults would take longer than filling them. */
void *host_array(int64_t count, size_t item_bytes) {
    const size_t bytes = (size_t)larger(count, 1) * item_bytes;
    const bool large = bytes / 2 >= HUGE_PAGE_BYTES;
    void *memory = NULL;
    if (posix_memalign(&memory, large ? HUGE_PAGE_BYTES : CACHE_LINE_BYTES, bytes) != 0) {
        (void)fprintf(stderr, "matslice-bench: the host has no room for %zu bytes\n", bytes);
        exit(EXIT_FAILURE);
    }
    if (large)
        (void)madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

static size_t piece_bytes(size_t at, size_t bytes) {
    return bytes - at < HUGE_PAGE_BYTES ? bytes - at : HUGE_PAGE_BYTES;
}

void threaded_copy(void *to, const void *from, size_t bytes) {
#pragma omp parallel for if (bytes > HUGE_PAGE_BYTES)
    for (size_t at = 0; at < bytes; at += HUGE_PAGE_BYTES)
        memcpy((char *)to + at, (const char *)from + at, piece_bytes(at, bytes));
}

void threaded_fill(void *to, int byte, size_t bytes) {
#pragma omp parallel for if (bytes > HUGE_PAGE_BYTES)
    for (size_t at = 0; at < bytes; at += HUGE_PAGE_BYTES)
        memset((char *)to + at, byte, piece_bytes(at, bytes));
}

double now_us(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e6 * (double)now.tv_sec + 1e-3 * (double)now.tv_nsec;
}
