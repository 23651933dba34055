#include "matrix/pick.h"

#include "base/arrays.h"
#include "base/selector.h"

#include <stdlib.h>

struct ms_prepared_selector {
    ms_context *context;
    ms_scope scope;
    ms_pick pick;
};

static ms_pick pick_of_range(const ms_axis *range) {
    const int64_t last = range->start + (range->count - 1) * range->step;
    return (ms_pick){.count = range->count,
                     .host = *range,
                     .device = *range,
                     .on_host = true,
                     .on_device = true,
                     .lowest = ms_min(range->start, last),
                     .highest = ms_max(range->start, last),
                     .rising = range->step > 0};
}

ms_pick ms_pick_range(int64_t start, int64_t count, int64_t length) {
    const ms_axis range = ms_axis_range(start, count, length);
    return pick_of_range(&range);
}

ms_pick ms_pick_list(const void *indices, int width, int64_t count, int64_t length) {
    ms_axis axis = ms_axis_range(count > 0 ? ms_index_load(indices, width, 0) : 0, count, length);
    const int64_t step = count > 1 ? ms_index_load(indices, width, 1) - axis.start : 1;
    int64_t previous = axis.start, lowest = axis.start, highest = axis.start;
    bool even = step != 0, rising = true;
    for (int64_t k = 1; k < count; k++) {
        const int64_t index = ms_index_load(indices, width, k);
        even &= index - previous == step;
        rising &= index > previous;
        lowest = ms_min(lowest, index);
        highest = ms_max(highest, index);
        previous = index;
    }
    if (even) {
        axis.step = step;
        return pick_of_range(&axis);
    }
    axis.list = indices;
    axis.list_width = width;
    return (ms_pick){.count = count,
                     .host = axis,
                     .on_host = true,
                     .lowest = lowest,
                     .highest = highest,
                     .rising = rising};
}

static ms_status resolve_items(ms_call *call, ms_selector selector, int64_t length,
                               const char *noun, ms_pick *pick) {
    ms_vector *items = &selector.items;
    if (items->location == MS_DEVICE)
        MS_TRY(ms_scope_download(&call->scope, items->data, items->count, ms_width(items->dtype),
                                 &items->data, call->error));
    const int64_t count = ms_items_count(&selector);
    const int width = length <= INT32_MAX ? 4 : 8;
    void *indices = NULL;
    MS_TRY(ms_scope_host(&call->scope, count, (size_t)width, &indices, call->error));
    MS_TRY(ms_items_resolve(&selector, length, noun, indices, width, call->error));
    *pick = ms_pick_list(indices, width, count, length);
    return MS_OK;
}

static ms_status check_prepared(const ms_prepared_selector *prepared, int64_t length,
                                ms_error *error) {
    MS_REQUIRE(prepared, error);
    if (prepared->pick.host.length != length)
        return ms_fail(error, MS_ERROR_SHAPE,
                       "the selector was prepared for an axis of %" PRId64 ", not of %" PRId64,
                       prepared->pick.host.length, length);
    return MS_OK;
}

ms_status ms_pick_resolve_on_host(ms_call *call, const ms_selector *selector, int64_t length,
                                  const char *noun, ms_pick *pick) {
    if (selector->kind == MS_SELECT_PREPARED) {
        MS_TRY(check_prepared(selector->prepared, length, call->error));
        if (selector->prepared->context != call->context)
            return ms_fail(call->error, MS_ERROR_ARGUMENT,
                           "the selector was prepared in another context");
        *pick = selector->prepared->pick;
        return MS_OK;
    }
    ms_axis axis;
    MS_TRY(ms_selector_axis(selector, length, noun, &axis, call->error));
    if (selector->kind == MS_SELECT_LIST || selector->kind == MS_SELECT_MASK)
        return resolve_items(call, *selector, length, noun, pick);
    *pick = pick_of_range(&axis);
    return MS_OK;
}

ms_status ms_pick_resolve(ms_call *call, const ms_selector *selector, int64_t length,
                          const char *noun, ms_pick *pick) {
    const ms_vector *items = &selector->items;
    /* No index is inside an empty axis, and there would be nothing to run a kernel on. */
    if (selector->kind != MS_SELECT_LIST || items->location != MS_DEVICE || items->count == 0 ||
        length == 0)
        return ms_pick_resolve_on_host(call, selector, length, noun, pick);
    *pick = (ms_pick){.count = items->count, .on_device = true, .highest = length - 1};
    MS_TRY(ms_selector_axis(selector, length, noun, &pick->device, call->error));
    pick->device.count = items->count;
    pick->device.list = items->data;
    pick->device.list_width = ms_width(items->dtype);
    pick->device.fault = call->memory->device->fault;
    if (!ms_memory_is_shared(call->memory))
        return MS_OK;
    if (!call->next_step)
        return ms_list_check(&pick->device, noun, call->error);
    ms_live_lists *live = &call->live_lists;
    live->lists[live->count] = pick->device;
    live->nouns[live->count++] = noun;
    return MS_OK;
}

ms_pick ms_pick_part(const ms_pick *pick, int64_t first, int64_t count) {
    ms_pick part = *pick;
    part.count = count;
    part.map = (ms_column_map){0};
    if (pick->on_host)
        part.host = ms_axis_part(&pick->host, first, count);
    if (pick->on_device)
        part.device = ms_axis_part(&pick->device, first, count);
    return ms_pick_is_range(pick) ? pick_of_range(&part.host) : part;
}

ms_status ms_pick_fetch(ms_call *call, ms_pick *pick) {
    if (pick->on_host)
        return MS_OK;
    pick->host = pick->device;
    MS_TRY(ms_scope_download(&call->scope, pick->device.list, pick->count, pick->device.list_width,
                             &pick->host.list, call->error));
    pick->on_host = true;
    return ms_list_check(&pick->host, "row", call->error);
}

ms_status ms_pick_upload(ms_call *call, ms_pick *pick) {
    if (pick->on_device)
        return MS_OK;
    pick->device = pick->host;
    if (!ms_memory_is_shared(call->memory))
        MS_TRY(ms_scope_upload(&call->scope, pick->host.list, pick->count * pick->host.list_width,
                               &pick->device.list, call->error));
    pick->on_device = true;
    return MS_OK;
}

ms_status ms_pick_map(ms_call *call, ms_pick *pick) {
    MS_TRY(ms_pick_upload(call, pick));
    if (!pick->device.list || pick->map.heads)
        return MS_OK;
    /* Two buckets or more for each column keep the chains short. */
    ms_column_map map = {.bits =
                             (int)ms_min(ms_bit_width(pick->count) + 1, 32 - MS_BUCKET_PARTS_LOG2),
                         .lowest = (int32_t)pick->lowest,
                         .highest = (int32_t)pick->highest,
                         .rising = pick->rising};
    const int64_t link_bytes = pick->count * (int64_t)sizeof *map.links;
    const int64_t bytes = link_bytes + ms_column_table_bytes(map.bits);
    MS_TRY(ms_scope_scratch(&call->scope, bytes, 1, &map.links, call->error));
    map.heads = (int32_t *)(map.links + pick->count);
    map.vacant = (uint32_t *)ms_column_bad_position(&map) + 1;
    pick->map = map;
    ms_job job = {.kind = MS_JOB_MAP_COLUMNS, .map = {pick->device, map}};
    return ms_call_run(call, &job, bytes);
}

static ms_status prepare(ms_call *call, const ms_selector *selector, int64_t length,
                         ms_prepared_selector **result) {
    if (selector->kind == MS_SELECT_PREPARED)
        return ms_fail(call->error, MS_ERROR_ARGUMENT, "the selector is prepared already");
    ms_pick pick;
    MS_TRY(ms_pick_resolve_on_host(call, selector, length, "item", &pick));
    const bool fits_columns = length <= MS_MAX_COLS && pick.count <= MS_MAX_COLS;
    MS_TRY(fits_columns ? ms_pick_map(call, &pick) : ms_pick_upload(call, &pick));
    ms_prepared_selector *prepared = malloc(sizeof *prepared);
    if (!prepared)
        return ms_fail_no_memory(call->error);
    prepared->context = call->context;
    prepared->pick = pick;
    ms_call_bequeath(call, &prepared->scope);
    *result = prepared;
    return MS_OK;
}

ms_status ms_selector_prepare(ms_context *context, const ms_selector *selector, int64_t length,
                              ms_prepared_selector **prepared, ms_error *error) {
    MS_REQUIRE(context, error);
    MS_REQUIRE(selector, error);
    MS_REQUIRE(prepared, error);
    MS_TRY(ms_shape_check(length, 0, error));
    ms_call call;
    MS_TRY(ms_call_begin(&call, context, "prepare", error));
    return ms_call_end(&call, prepare(&call, selector, length, prepared));
}

void ms_prepared_selector_destroy(ms_prepared_selector *prepared) {
    if (!prepared)
        return;
    ms_call call;
    ms_call_begin_destructor(&call, prepared->context);
    ms_scope_unwind(&prepared->scope, 0);
    free(prepared);
    ms_call_end_destructor(&call);
}

ms_status ms_selector_count(const ms_selector *selector, int64_t length, int64_t *count,
                            ms_error *error) {
    MS_REQUIRE(selector, error);
    MS_REQUIRE(count, error);
    MS_TRY(ms_shape_check(length, 0, error));
    if (selector->kind == MS_SELECT_PREPARED) {
        MS_TRY(check_prepared(selector->prepared, length, error));
        *count = selector->prepared->pick.count;
        return MS_OK;
    }
    ms_axis axis;
    MS_TRY(ms_selector_axis(selector, length, "item", &axis, error));
    if (selector->kind == MS_SELECT_LIST || selector->kind == MS_SELECT_MASK) {
        if (selector->items.location == MS_HOST)
            MS_TRY(ms_items_resolve(selector, length, "item", NULL, 0, error));
        else if (selector->kind == MS_SELECT_MASK)
            return ms_fail(error, MS_ERROR_ARGUMENT,
                           "a mask on the device cannot be counted here: prepare it first");
        axis.count = ms_items_count(selector);
    }
    *count = axis.count;
    return MS_OK;
}
