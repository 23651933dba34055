#include "base/sort.h"

#include "base/sizes.h"

#include <string.h>

/* Up to here insertion beats merging. */
enum { INSERTION_RUN = 16 };

static void insertion_sort(ms_key_value *pairs, int64_t count) {
    for (int64_t k = 1; k < count; k++) {
        const ms_key_value pair = pairs[k];
        int64_t place = k;
        for (; place > 0 && pairs[place - 1].key > pair.key; place--)
            pairs[place] = pairs[place - 1];
        pairs[place] = pair;
    }
}

/* Merges from[0, middle) with from[middle, count). The choice is arithmetic, not a branch, since no
 * predictor can guess it. */
static void merge(ms_key_value *to, const ms_key_value *from, int64_t middle, int64_t count) {
    int64_t left = 0, right = middle;
    while (left < middle && right < count) {
        const bool take_right = from[right].key < from[left].key;
        *to++ = from[take_right ? right : left];
        right += take_right;
        left += !take_right;
    }
    memcpy(to, from + left, (size_t)(middle - left) * sizeof *to);
    memcpy(to + middle - left, from + right, (size_t)(count - right) * sizeof *to);
}

void ms_sort(ms_key_value *pairs, ms_key_value *spare, int64_t count) {
    for (int64_t first = 0; first < count; first += INSERTION_RUN)
        insertion_sort(pairs + first, ms_min(INSERTION_RUN, count - first));
    ms_key_value *from = pairs, *to = spare;
    for (int64_t run = INSERTION_RUN; run < count; run *= 2) {
        for (int64_t first = 0; first < count; first += 2 * run)
            merge(to + first, from + first, ms_min(run, count - first),
                  ms_min(2 * run, count - first));
        ms_key_value *merged = to;
        to = from;
        from = merged;
    }
    if (from != pairs)
        memcpy(pairs, from, (size_t)count * sizeof *pairs);
}
