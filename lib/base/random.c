#include "base/random.h"

/* Fisher and Yates's. */
void ms_shuffle(int64_t *items, int64_t count, uint64_t key) {
    __extension__ typedef unsigned __int128 wide;
    for (int64_t end = count; end > 1; end--) {
        const uint64_t bits = ms_draw(key, count - end + 1);
        const int64_t k = (int64_t)((wide)bits * (uint64_t)end >> 64), item = items[k];
        items[k] = items[end - 1];
        items[end - 1] = item;
    }
}

void ms_shuffle_places(int64_t *places, int64_t count, uint64_t key) {
    for (int64_t k = 0; k < count; k++)
        places[k] = k;
    ms_shuffle(places, count, key);
}
