/* Large arrays on the host. */
#ifndef MS_BASE_PAGES_H
#define MS_BASE_PAGES_H

#include "base/sizes.h"

#include <sys/mman.h>
#include <unistd.h>

/* From this size on, huge pages save most of the time that faults, and locking, would take. */
#define MS_HUGE_ARRAY_BYTES (2 * MS_MIB)

static inline void ms_advise_huge_pages(void *array, int64_t bytes) {
    if (bytes < MS_HUGE_ARRAY_BYTES)
        return;
    const size_t into_page = (uintptr_t)array % (size_t)sysconf(_SC_PAGESIZE);
    (void)madvise((char *)array - into_page, (size_t)bytes + into_page, MADV_HUGEPAGE);
}

#endif
