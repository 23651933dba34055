#include "io/arrays/items.h"

#include "base/machine/simd.h"

#include <inttypes.h>
#include <stdio.h>

static bool is_signed(ms_dtype dtype) {
    return dtype == MS_I32 || dtype == MS_I64;
}

ms_item_type ms_item_type_of(ms_dtype dtype) {
    return (ms_item_type){.kind = (char)(ms_is_floating(dtype) ? 'f'
                                         : is_signed(dtype)    ? 'i'
                                                               : 'u'),
                          .bytes = ms_width(dtype)};
}

bool ms_items_are(ms_item_type type, ms_dtype dtype) {
    return type.bytes == ms_width(dtype) &&
           (type.kind == 'f' || (type.kind == 'i') == is_signed(dtype));
}

MS_IN_CALLER void swap_of_width(char *items, int64_t count, int width) {
    for (int64_t k = 0; k < count; k++) {
        uint64_t bits = 0;
        memcpy(&bits, items + k * width, (size_t)width);
        bits = __builtin_bswap64(bits) >> (64 - 8 * width);
        memcpy(items + k * width, &bits, (size_t)width);
    }
}

void ms_items_swap(ms_item_type type, void *items, int64_t count) {
    if (type.swapped)
        MS_WITH_WIDTH(type.bytes, swap_of_width, items, count);
}

/* Casts, and ORs all the items into `seen`. That checks their range without a branch, and in their
 * own width. */
#define CAST_ITEMS(item_t, width, items, count, values, seen)                                      \
    do {                                                                                           \
        item_t all = 0;                                                                            \
        for (int64_t k = 0; k < (count); k++) {                                                    \
            item_t item;                                                                           \
            memcpy(&item, (items) + k * (int64_t)sizeof item, sizeof item);                        \
            ms_bits_store(values, width, k, (uint64_t)(int64_t)item);                              \
            all |= item;                                                                           \
        }                                                                                          \
        (seen) = (uint64_t)(int64_t)all;                                                           \
    } while (0)

/* NOLINTBEGIN(bugprone-signed-char-misuse,cert-str34-c): int8_t is a number here */
MS_IN_CALLER uint64_t cast_to_width(ms_item_type type, const char *restrict items, int64_t count,
                                    void *restrict values, int width) {
    uint64_t seen = 0;
    switch (type.kind == 'i' ? -type.bytes : type.bytes) {
    case -1: CAST_ITEMS(int8_t, width, items, count, values, seen); break;
    case -2: CAST_ITEMS(int16_t, width, items, count, values, seen); break;
    case -4: CAST_ITEMS(int32_t, width, items, count, values, seen); break;
    case 1: CAST_ITEMS(uint8_t, width, items, count, values, seen); break;
    case 2: CAST_ITEMS(uint16_t, width, items, count, values, seen); break;
    case 4: CAST_ITEMS(uint32_t, width, items, count, values, seen); break;
    default: CAST_ITEMS(uint64_t, width, items, count, values, seen); break;
    }
    return seen;
}
/* NOLINTEND(bugprone-signed-char-misuse,cert-str34-c) */

MS_VECTORIZED uint64_t cast(ms_item_type type, const char *items, int64_t count, int width,
                            void *values) {
    return MS_WITH_WIDTH(width, cast_to_width, type, items, count, values);
}

static uint64_t widened(ms_item_type type, const char *item) {
    uint64_t bits = 0;
    (void)cast(type, item, 1, sizeof bits, &bits);
    return bits;
}

int64_t ms_items_convert(ms_item_type type, const char *items, int64_t count, ms_dtype dtype,
                         void *values) {
    const int width = ms_width(dtype);
    if (ms_items_are(type, dtype)) {
        memcpy(values, items, (size_t)(count * width));
        return -1;
    }
    const uint64_t highest = UINT64_MAX >> (64 - 8 * ms_max(width, 1)) >> is_signed(dtype);
    const bool all_fit = is_signed(dtype) && type.bytes < width;
    if (cast(type, items, count, width, values) <= highest || all_fit)
        return -1;
    int64_t k = 0;
    while (widened(type, items + k * type.bytes) <= highest)
        k++;
    return k;
}

ms_item_text ms_item_show(ms_item_type type, const char *item) {
    ms_item_text shown;
    if (type.kind == 'i')
        (void)snprintf(shown.text, sizeof shown.text, "%" PRId64, (int64_t)widened(type, item));
    else
        (void)snprintf(shown.text, sizeof shown.text, "%" PRIu64, widened(type, item));
    return shown;
}
