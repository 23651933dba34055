/* Shuffling on the host. A key always gives the same order: the seeds of minibatches promise it. */
#ifndef MS_BASE_SHUFFLE_H
#define MS_BASE_SHUFFLE_H

#include <stdint.h>

void ms_shuffle(int64_t *items, int64_t count, uint64_t key);

/* Fills `places` with the numbers from 0 to count - 1, shuffled. */
void ms_shuffle_places(int64_t *places, int64_t count, uint64_t key);

#endif
