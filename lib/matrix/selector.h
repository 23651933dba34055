/* Selectors that are resolved against an axis, and brought to where they are needed. What a
 * selector points to lies in the call's scope, or belongs to the caller or a prepared selector. */
#pragma once

#include "runtime/call.h"

#include <matslice/selection.h>

typedef struct {
    int64_t count;
    ms_axis host, device;
    bool on_host, on_device; /* which of the two are set; a range has both */
    int64_t lowest, highest; /* no index is outside these */
    bool rising;             /* known to be sorted, with no repeats */
    ms_column_map map;       /* on the device, if it has `heads` */
} ms_resolved_selector;

ms_resolved_selector ms_selector_of_range(int64_t start, int64_t count, int64_t length);

/* A list of valid indices on the host. One with a constant step becomes a range. */
ms_resolved_selector ms_selector_of_list(const void *indices, int width, int64_t count,
                                         int64_t length);

/* `noun` is "row" or "column". Waits if the selector is a mask on the device. */
ms_status ms_selector_resolve(ms_call *call, const ms_selector *selector, int64_t length,
                              const char *noun, ms_resolved_selector *resolved);

/* The same, but a list on the device is fetched and checked too. */
ms_status ms_selector_resolve_on_host(ms_call *call, const ms_selector *selector, int64_t length,
                                      const char *noun, ms_resolved_selector *resolved);

/* The positions from `first` on, without the map. */
ms_resolved_selector ms_selector_part(const ms_resolved_selector *resolved, int64_t first,
                                      int64_t count);

static inline bool ms_selector_is_range(const ms_resolved_selector *resolved) {
    return resolved->on_host && !resolved->host.list;
}

/* Sets `host` for a selector of rows. It waits, and refuses a bad index. Negative ones stay so. */
ms_status ms_selector_download(ms_call *call, ms_resolved_selector *resolved);

/* These set `device`; and `device` and `map`. */
ms_status ms_selector_upload(ms_call *call, ms_resolved_selector *resolved);
ms_status ms_selector_map_columns(ms_call *call, ms_resolved_selector *resolved);
