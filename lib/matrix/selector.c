#include "matrix/selector.h"

#include "axis/selector.h"
#include "base/arrays.h"

#include <stdlib.h>

struct ms_prepared_selector {
    ms_context *context;
    ms_scope scope;
    ms_resolved_selector resolved;
};

static ms_resolved_selector resolve_range(const ms_axis *range) {
    const int64_t last = range->start + (range->count - 1) * range->step;
    return (ms_resolved_selector){.count = range->count,
                                  .host = *range,
                                  .device = *range,
                                  .on_host = true,
                                  .on_device = true,
                                  .lowest = ms_min(range->start, last),
                                  .highest = ms_max(range->start, last),
                                  .rising = range->step > 0};
}

ms_resolved_selector ms_selector_of_range(int64_t start, int64_t count, int64_t length) {
    const ms_axis range = ms_axis_range(start, count, length);
    return resolve_range(&range);
}

ms_resolved_selector ms_selector_of_list(const void *indices, int width, int64_t count,
                                         int64_t length) {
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
        return resolve_range(&axis);
    }
    axis.list = indices;
    axis.list_width = width;
    return (ms_resolved_selector){.count = count,
                                  .host = axis,
                                  .on_host = true,
                                  .lowest = lowest,
                                  .highest = highest,
                                  .rising = rising};
}

static ms_status resolve_items(ms_call *call, ms_selector selector, int64_t length,
                               const char *noun, ms_resolved_selector *resolved) {
    ms_vector *items = &selector.items;
    if (items->location == MS_DEVICE)
        MS_TRY(ms_scope_download(&call->scope, items->data, items->count, ms_width(items->dtype),
                                 &items->data, call->error));
    const int64_t count = ms_items_count(&selector);
    const int width = length <= INT32_MAX ? 4 : 8;
    void *indices = NULL;
    MS_TRY(ms_scope_host(&call->scope, count, (size_t)width, &indices, call->error));
    MS_TRY(ms_items_resolve(&selector, length, noun, indices, width, call->error));
    *resolved = ms_selector_of_list(indices, width, count, length);
    return MS_OK;
}

static ms_status check_prepared(const ms_prepared_selector *prepared, int64_t length,
                                ms_error *error) {
    MS_REQUIRE(prepared, error);
    if (prepared->resolved.host.length != length)
        return ms_fail(error, MS_ERROR_SHAPE,
                       "the selector was prepared for an axis of %" PRId64 ", not of %" PRId64,
                       prepared->resolved.host.length, length);
    return MS_OK;
}

ms_status ms_selector_resolve_on_host(ms_call *call, const ms_selector *selector, int64_t length,
                                      const char *noun, ms_resolved_selector *resolved) {
    if (selector->kind == MS_SELECT_PREPARED) {
        MS_TRY(check_prepared(selector->prepared, length, call->error));
        if (selector->prepared->context != call->context)
            return ms_fail(call->error, MS_ERROR_ARGUMENT,
                           "the selector was prepared in another context");
        *resolved = selector->prepared->resolved;
        return MS_OK;
    }
    ms_axis axis;
    MS_TRY(ms_selector_axis(selector, length, noun, &axis, call->error));
    if (selector->kind == MS_SELECT_LIST || selector->kind == MS_SELECT_MASK)
        return resolve_items(call, *selector, length, noun, resolved);
    *resolved = resolve_range(&axis);
    return MS_OK;
}

ms_status ms_selector_resolve(ms_call *call, const ms_selector *selector, int64_t length,
                              const char *noun, ms_resolved_selector *resolved) {
    const ms_vector *items = &selector->items;
    /* No index is inside an empty axis, and there would be nothing to run a kernel on. */
    if (selector->kind != MS_SELECT_LIST || items->location != MS_DEVICE || items->count == 0 ||
        length == 0)
        return ms_selector_resolve_on_host(call, selector, length, noun, resolved);
    *resolved =
        (ms_resolved_selector){.count = items->count, .on_device = true, .highest = length - 1};
    MS_TRY(ms_selector_axis(selector, length, noun, &resolved->device, call->error));
    resolved->device.count = items->count;
    resolved->device.list = items->data;
    resolved->device.list_width = ms_width(items->dtype);
    resolved->device.fault = call->memory->device->fault;
    if (!ms_memory_is_shared(call->memory))
        return MS_OK;
    if (!call->next_step)
        return ms_list_check(&resolved->device, noun, call->error);
    ms_live_lists *live = &call->live_lists;
    live->lists[live->count] = resolved->device;
    live->nouns[live->count++] = noun;
    return MS_OK;
}

ms_resolved_selector ms_selector_part(const ms_resolved_selector *resolved, int64_t first,
                                      int64_t count) {
    ms_resolved_selector part = *resolved;
    part.count = count;
    part.map = (ms_column_map){0};
    if (resolved->on_host)
        part.host = ms_axis_part(&resolved->host, first, count);
    if (resolved->on_device)
        part.device = ms_axis_part(&resolved->device, first, count);
    if (ms_selector_is_range(resolved))
        return resolve_range(&part.host);
    if (part.on_host && part.rising && count > 0) {
        part.lowest = ms_axis_given(&part.host, 0);
        part.highest = ms_axis_given(&part.host, count - 1);
    }
    return part;
}

ms_status ms_selector_download(ms_call *call, ms_resolved_selector *resolved) {
    if (resolved->on_host)
        return MS_OK;
    resolved->host = resolved->device;
    MS_TRY(ms_scope_download(&call->scope, resolved->device.list, resolved->count,
                             resolved->device.list_width, &resolved->host.list, call->error));
    resolved->on_host = true;
    return ms_list_check(&resolved->host, "row", call->error);
}

ms_status ms_selector_upload(ms_call *call, ms_resolved_selector *resolved) {
    if (resolved->on_device)
        return MS_OK;
    resolved->device = resolved->host;
    if (!ms_memory_is_shared(call->memory))
        MS_TRY(ms_scope_upload(&call->scope, resolved->host.list,
                               resolved->count * resolved->host.list_width, &resolved->device.list,
                               call->error));
    resolved->on_device = true;
    return MS_OK;
}

/* Returns the bytes of the map's arrays, and points it to them unless `memory` is NULL. */
static int64_t lay_out_map(ms_column_map *map, int64_t count, char *memory) {
    /* A direct table is the faster while it fits the nearest cache, or is no larger. */
    enum { CACHED_WORDS = 8192, WORDS_PER_POSITION = 4 };
    const bool direct =
        ms_column_word_count(map) <= ms_max(CACHED_WORDS, WORDS_PER_POSITION * count);
    /* Two buckets or more for each column keep the chains short. */
    map->bits = (int)ms_min(ms_bit_width(count) + 1, 32 - MS_BUCKET_PARTS_LOG2);
    const int64_t buckets = direct ? 0 : (int64_t)1 << map->bits;
    const int64_t links = direct && map->rising ? 0 : count;
    const size_t words = (size_t)links * sizeof *map->links;
    const size_t heads =
        words + (direct ? (size_t)ms_column_word_count(map) * sizeof *map->words : 0);
    const size_t bad_position = heads + (size_t)(direct ? links : buckets) * sizeof *map->heads;
    const size_t vacant = bad_position + sizeof *map->bad_position;
    if (memory) {
        map->links = (ms_column_link *)memory;
        map->words = direct ? (ms_column_word *)(memory + words) : NULL;
        map->heads = (int32_t *)(memory + heads);
        map->bad_position = (int32_t *)(memory + bad_position);
        map->vacant = (uint32_t *)(memory + vacant);
    }
    return (int64_t)vacant + buckets;
}

ms_status ms_selector_map_columns(ms_call *call, ms_resolved_selector *resolved) {
    MS_TRY(ms_selector_upload(call, resolved));
    if (!resolved->device.list || resolved->map.heads)
        return MS_OK;
    ms_job job = {.kind = MS_JOB_MAP_COLUMNS,
                  .map = {.cols = resolved->device,
                          .map = {.lowest = (int32_t)resolved->lowest,
                                  .highest = (int32_t)resolved->highest,
                                  .rising = resolved->rising}}};
    ms_map_job *mapping = &job.map;
    mapping->bytes = lay_out_map(&mapping->map, resolved->count, NULL);
    MS_TRY(ms_scope_scratch(&call->scope, mapping->bytes, 1, &mapping->memory, call->error));
    (void)lay_out_map(&mapping->map, resolved->count, mapping->memory);
    resolved->map = mapping->map;
    return ms_call_run(call, &job, mapping->bytes);
}

static ms_status prepare(ms_call *call, const ms_selector *selector, int64_t length,
                         ms_prepared_selector **result) {
    if (selector->kind == MS_SELECT_PREPARED)
        return ms_fail(call->error, MS_ERROR_ARGUMENT, "the selector is prepared already");
    ms_resolved_selector resolved;
    MS_TRY(ms_selector_resolve_on_host(call, selector, length, "item", &resolved));
    const bool fits_columns = length <= MS_MAX_COLS && resolved.count <= MS_MAX_COLS;
    MS_TRY(fits_columns ? ms_selector_map_columns(call, &resolved)
                        : ms_selector_upload(call, &resolved));
    ms_prepared_selector *prepared = malloc(sizeof *prepared);
    if (!prepared)
        return ms_fail_no_memory(call->error);
    prepared->context = call->context;
    prepared->resolved = resolved;
    ms_call_move_scope(call, &prepared->scope);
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
        *count = selector->prepared->resolved.count;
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
