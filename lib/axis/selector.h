/* The meaning of selectors, as far as it needs no context. `noun` is "row" or "column". */
#pragma once

#include "axis/axis.h"

#include <matslice/selection.h>

/* Checks any selector but a prepared one. That of a list or a mask only gets its `length`. */
ms_status ms_selector_axis(const ms_selector *selector, int64_t length, const char *noun,
                           ms_axis *axis, ms_error *error);

/* How many indices a checked list, or a mask on the host, takes. */
int64_t ms_items_count(const ms_selector *selector);

/* Checks the items of a list or a mask on the host, and writes the indices that they stand for, of
 * `width` bytes each, unless `indices` is NULL. */
ms_status ms_items_resolve(const ms_selector *selector, int64_t length, const char *noun,
                           void *indices, int width, ms_error *error);

/* Checks a list that was unchecked, and that the host can read. */
ms_status ms_list_check(const ms_axis *list, const char *noun, ms_error *error);
