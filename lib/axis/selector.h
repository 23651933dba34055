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

/* Does all of that for a selector whose items are on the host. The caller frees the axis's list. */
ms_status ms_selector_places(const ms_selector *selector, int64_t length, const char *noun,
                             ms_axis *places, ms_error *error);

/* The shortest run that holds the places of an axis on the host, but for those that are -1. */
ms_axis ms_axis_span(const ms_axis *places);

/* What `inner` has at each of the `places` less `first`. The place -1 stays so. If either is a
 * list, the result is one too, and is written to `items`. */
ms_axis ms_axis_compose(const ms_axis *inner, const ms_axis *places, int64_t first, int64_t *items);

/* Checks a list that was unchecked, and that the host can read. */
ms_status ms_list_check(const ms_axis *list, const char *noun, ms_error *error);
