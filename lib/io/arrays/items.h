/* Numbers as a file stores them, and turning them into values of our types. */
#pragma once

#include "base/dtype.h"

typedef struct {
    char kind; /* as NumPy's: 'f', 'i', 'u' or 'b' */
    int bytes;
    bool swapped; /* big-endian */
} ms_item_type;

/* For any type but bf16. */
ms_item_type ms_item_type_of(ms_dtype dtype);

/* Whether little-endian items are values of the type already. */
bool ms_items_are(ms_item_type type, ms_dtype dtype);

/* Makes items little-endian in place, unless they are. */
void ms_items_swap(ms_item_type type, void *items, int64_t count);

/* Converts little-endian items, which need no alignment. Floats keep their width, and integers may
 * get any integer type; one that narrows them takes none that is negative. Returns the place of the
 * first item that does not fit, or -1. */
int64_t ms_items_convert(ms_item_type type, const char *items, int64_t count, ms_dtype dtype,
                         void *values);

typedef struct {
    char text[24];
} ms_item_text;

/* A little-endian integer, for messages. */
ms_item_text ms_item_show(ms_item_type type, const char *item);
