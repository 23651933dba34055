/* Sorting on the host. */
#ifndef MS_BASE_SORT_H
#define MS_BASE_SORT_H

#include <stdint.h>

typedef struct {
    int64_t key;
    uint64_t item;
} ms_keyed;

/* Sorts by key, keeping the order of equal keys. `spare` has room for `count` too. */
void ms_sort(ms_keyed *pairs, ms_keyed *spare, int64_t count);

#endif
