/* Sorting on the host. */
#pragma once

#include <stdint.h>

typedef struct {
    int64_t key;
    uint64_t item;
} ms_key_value;

/* Sorts by key, keeping the order of equal keys. `spare` has room for `count` too. */
void ms_sort(ms_key_value *pairs, ms_key_value *spare, int64_t count);
