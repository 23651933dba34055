/* The inverse of a column list: a chained hash table whose links are positions in the list, so its
 * size follows the list and not the matrix. Position k is the k-th `link`. */
#pragma once

#include "base/sizes.h"

typedef struct {
    int32_t column;
    int32_t next; /* position, or -1 */
} ms_column_link;

typedef struct {
    ms_column_link *links;
    int32_t *heads; /* positions, or -1: one for each of 2^bits buckets, then one of a bad index */
    /* Follows the heads. A bit for each eighth of a bucket, set if no listed column falls there. It
     * turns most columns away, and is small enough to stay in the nearest cache. */
    uint32_t *vacant;
    int bits;
    int32_t lowest, highest; /* no listed column is outside these */
    bool rising;             /* known to be sorted, with no repeats */
} ms_column_map;

enum { MS_BUCKET_PARTS_LOG2 = 3 };

/* What the heads and the bits of a map take together. All of it is 0xff while the map is empty. */
MS_INLINE int64_t ms_column_table_bytes(int bits) {
    return ((int64_t)(sizeof(int32_t) + 1) << bits) + (int64_t)sizeof(int32_t);
}

/* Holds a position whose index is outside the axis, or -1 if there is none. */
MS_INLINE int32_t *ms_column_bad_position(const ms_column_map *map) {
    return map->heads + ((int64_t)1 << map->bits);
}

/* Fibonacci hashing, which spreads runs and strides of columns evenly. */
MS_INLINE uint32_t ms_column_part(const ms_column_map *map, int32_t column) {
    return ((uint32_t)column * 2654435769U) >> (32 - MS_BUCKET_PARTS_LOG2 - map->bits);
}

/* The start of the only chain that can list `column`, or -1. */
MS_INLINE int32_t ms_column_head(const ms_column_map *map, int32_t column) {
    const uint32_t part = ms_column_part(map, column);
    return map->vacant[part / 32] >> part % 32 & 1 ? -1 : map->heads[part >> MS_BUCKET_PARTS_LOG2];
}

/* From position `k` on along a chain, the first that lists `column`, or -1. */
MS_INLINE int32_t ms_column_follow(const ms_column_map *map, int32_t column, int32_t k) {
    while (k >= 0 && map->links[k].column != column)
        k = map->links[k].next;
    return k;
}

/* The positions that list `column`, in no particular order: first, then next until -1. */
MS_INLINE int32_t ms_column_first(const ms_column_map *map, int32_t column) {
    return ms_column_follow(map, column, ms_column_head(map, column));
}

MS_INLINE int32_t ms_column_next(const ms_column_map *map, int32_t column, int32_t k) {
    return ms_column_follow(map, column, map->links[k].next);
}
