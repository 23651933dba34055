#include "axis/selector.h"

#include "base/arrays.h"
#include "base/error.h"
#include "base/threads.h"

#include <stdatomic.h>
#include <stdlib.h>

ms_selector ms_select_all(void) {
    return (ms_selector){.kind = MS_SELECT_ALL};
}

ms_selector ms_select_range(int64_t start, int64_t stop, int64_t step) {
    return (ms_selector){.kind = MS_SELECT_RANGE, .start = start, .stop = stop, .step = step};
}

ms_selector ms_select_index(int64_t index) {
    return (ms_selector){.kind = MS_SELECT_INDEX, .start = index};
}

ms_selector ms_select_list(ms_vector indices) {
    return (ms_selector){.kind = MS_SELECT_LIST, .items = indices};
}

ms_selector ms_select_mask(ms_vector mask) {
    return (ms_selector){.kind = MS_SELECT_MASK, .items = mask};
}

ms_selector ms_select_prepared(const ms_prepared_selector *prepared) {
    return (ms_selector){.kind = MS_SELECT_PREPARED, .prepared = prepared};
}

static ms_status resolve_index(int64_t given, int64_t length, const char *noun, int64_t *index,
                               ms_error *error) {
    *index = given < 0 ? given + length : given;
    if (*index < 0 || *index >= length)
        return ms_fail(error, MS_ERROR_INDEX,
                       "%s %" PRId64 " is outside a matrix of %" PRId64 " %s%s", noun, given,
                       length, noun, length == 1 ? "" : "s");
    return MS_OK;
}

static int64_t resolve_bound(int64_t given, int64_t open, int64_t length, int64_t lowest) {
    if (given == MS_OPEN)
        return open;
    return ms_clamp(given < 0 ? given + length : given, lowest, lowest + length);
}

static ms_status resolve_range(const ms_selector *range, ms_axis *axis, ms_error *error) {
    const int64_t length = axis->length;
    if (range->step == 0)
        return ms_fail(error, MS_ERROR_ARGUMENT, "the step of a range cannot be 0");
    const int64_t step =
        range->step == MS_OPEN ? 1 : ms_clamp(range->step, -length - 1, length + 1);
    const bool forward = step > 0;
    const int64_t lowest = forward ? 0 : -1;
    const int64_t start = resolve_bound(range->start, forward ? 0 : length - 1, length, lowest);
    const int64_t stop = resolve_bound(range->stop, forward ? length : -1, length, lowest);
    axis->count =
        ms_max(forward ? ms_divide_up(stop - start, step) : ms_divide_up(start - stop, -step), 0);
    axis->start = axis->count > 0 ? start : 0;
    axis->step = axis->count > 1 ? step : 1;
    return MS_OK;
}

static ms_status check_items(const ms_selector *selector, int64_t length, const char *noun,
                             ms_error *error) {
    const ms_vector *items = &selector->items;
    const bool list = selector->kind == MS_SELECT_LIST;
    MS_TRY(ms_vector_check(items, list ? "a list of indices" : "a mask", error));
    if (list ? items->dtype != MS_I32 && items->dtype != MS_I64 : items->dtype != MS_U8)
        return ms_fail(error, MS_ERROR_TYPE, "%s, not %s",
                       list ? "indices must be i32 or i64" : "a mask must be u8",
                       ms_dtype_name(items->dtype));
    if (!list && items->count != length)
        return ms_fail(error, MS_ERROR_SHAPE,
                       "the mask has %" PRId64 " values, but the matrix has %" PRId64 " %ss",
                       items->count, length, noun);
    return MS_OK;
}

ms_status ms_selector_axis(const ms_selector *selector, int64_t length, const char *noun,
                           ms_axis *axis, ms_error *error) {
    *axis = ms_axis_range(0, length, length);
    switch (selector->kind) {
    case MS_SELECT_ALL: return MS_OK;
    case MS_SELECT_RANGE: return resolve_range(selector, axis, error);
    case MS_SELECT_INDEX:
        axis->count = 1;
        return resolve_index(selector->start, length, noun, &axis->start, error);
    case MS_SELECT_LIST:
    case MS_SELECT_MASK: return check_items(selector, length, noun, error);
    default:
        return ms_fail(error, MS_ERROR_ARGUMENT, "%d is not a kind of selector that serves here",
                       (int)selector->kind);
    }
}

int64_t ms_items_count(const ms_selector *selector) {
    if (selector->kind == MS_SELECT_LIST)
        return selector->items.count;
    const uint8_t *mask = selector->items.data;
    int64_t count = 0;
    for (int64_t k = 0; k < selector->items.count; k++)
        count += mask[k] != 0;
    return count;
}

/* No predictor could guess a mask, so every index is written down and only some are counted. */
static void list_mask(const uint8_t *mask, int64_t length, void *indices, int width) {
    while (length > 0 && !mask[length - 1])
        length--;
    for (int64_t k = 0, count = 0; k < length; k++) {
        ms_index_store(indices, width, count, k);
        count += mask[k] != 0;
    }
}

ms_status ms_items_resolve(const ms_selector *selector, int64_t length, const char *noun,
                           void *indices, int width, ms_error *error) {
    const ms_vector items = selector->items;
    if (selector->kind != MS_SELECT_LIST) {
        list_mask(items.data, indices ? items.count : 0, indices, width);
        return MS_OK;
    }
    const int item_width = ms_width(items.dtype);
    for (int64_t k = 0, index = 0; k < items.count; k++) {
        MS_TRY(
            resolve_index(ms_index_load(items.data, item_width, k), length, noun, &index, error));
        if (indices)
            ms_index_store(indices, width, k, index);
    }
    return MS_OK;
}

typedef struct {
    ms_axis list;
    atomic_bool *outside;
} list_check;

static void check_share(const void *state, ms_share share) {
    const list_check *check = state;
    const ms_axis list = check->list;
    bool inside = true;
    for (int64_t k = share.first; k < share.end; k++)
        inside &=
            (uint64_t)ms_axis_given(&list, k) + (uint64_t)list.length < 2 * (uint64_t)list.length;
    if (!inside)
        *check->outside = true;
}

ms_status ms_list_check(const ms_axis *list, const char *noun, ms_error *error) {
    atomic_bool outside = false;
    ms_parallel_for(list->count, MS_PARALLEL_VALUES, check_share, &(list_check){*list, &outside});
    for (int64_t k = 0, index = 0; outside && k < list->count; k++)
        MS_TRY(resolve_index(ms_axis_given(list, k), list->length, noun, &index, error));
    return MS_OK;
}

ms_status ms_selector_places(const ms_selector *selector, int64_t length, const char *noun,
                             ms_axis *places, ms_error *error) {
    MS_TRY(ms_selector_axis(selector, length, noun, places, error));
    if (selector->kind != MS_SELECT_LIST && selector->kind != MS_SELECT_MASK)
        return MS_OK;
    if (selector->items.location != MS_HOST)
        return ms_fail(error, MS_ERROR_ARGUMENT, "%ss are selected by items on the host", noun);
    places->count = ms_items_count(selector);
    int64_t *list = calloc((size_t)places->count + 1, sizeof *list);
    const ms_status status =
        list ? ms_items_resolve(selector, length, noun, list, sizeof *list, error)
             : ms_fail_no_memory(error);
    if (status != MS_OK)
        free(list);
    places->list = status == MS_OK ? list : NULL;
    places->list_width = sizeof *list;
    return status;
}

ms_axis ms_axis_span(const ms_axis *places) {
    int64_t first = MS_TOO_LARGE, end = 0;
    const int64_t stride = places->list ? 1 : ms_max(places->count - 1, 1);
    for (int64_t k = 0; k < places->count; k += stride) {
        const int64_t place = ms_axis_given(places, k);
        first = place < 0 ? first : ms_min(first, place);
        end = ms_max(end, place + 1);
    }
    first = ms_min(first, end);
    return ms_axis_range(first, end - first, places->length);
}

ms_axis ms_axis_compose(const ms_axis *inner, const ms_axis *places, int64_t first,
                        int64_t *items) {
    ms_axis composed = {.count = places->count, .length = inner->length};
    if (!places->list && !inner->list) {
        composed.start = ms_axis_given(inner, places->start - first);
        composed.step = places->count > 1 ? inner->step * places->step : 1;
        return composed;
    }
    for (int64_t k = 0; k < places->count; k++) {
        const int64_t place = ms_axis_given(places, k);
        items[k] = place < 0 ? -1 : ms_axis_given(inner, place - first);
    }
    composed.list = items;
    composed.list_width = sizeof *items;
    return composed;
}
