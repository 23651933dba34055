/* Random bits that depend on their input alone, and so are the same on every backend. */
#ifndef MS_BASE_RANDOM_H
#define MS_BASE_RANDOM_H

#include "base/sizes.h"

/* The output function of SplitMix64: a bijection in which every bit of the input stirs all
 * others. */
MS_INLINE uint64_t ms_scramble(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

/* The nth number of the SplitMix64 sequence that starts at `key`. */
MS_INLINE uint64_t ms_draw(uint64_t key, int64_t n) {
    return ms_scramble(key + (uint64_t)n * 0x9e3779b97f4a7c15U);
}

#endif
