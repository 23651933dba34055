/* Random numbers that depend on their key alone, and so are the same on every backend. */
#pragma once

#include "base/sizes.h"

/* The output function of SplitMix64: a bijection in which every bit of the input stirs all
 * others. */
MS_INLINE uint64_t ms_hash64(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

/* The nth number of the SplitMix64 sequence that starts at `key`. */
MS_INLINE uint64_t ms_draw(uint64_t key, int64_t n) {
    return ms_hash64(key + (uint64_t)n * 0x9e3779b97f4a7c15U);
}

/* On the host. A key always gives the same order, which the seeds of minibatches promise. */
void ms_shuffle(int64_t *items, int64_t count, uint64_t key);

/* Fills `places` with the numbers from 0 to count - 1, shuffled. */
void ms_shuffle_places(int64_t *places, int64_t count, uint64_t key);
