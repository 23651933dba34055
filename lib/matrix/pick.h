/* Picks: selectors resolved against an axis, and brought to where they are needed. What a pick
 * points to lies in the call's scope, or belongs to the caller or a prepared selector. */
#ifndef MS_MATRIX_PICK_H
#define MS_MATRIX_PICK_H

#include "matrix/call.h"

#include <matslice/selection.h>

typedef struct {
    int64_t count;
    ms_axis host, device;
    bool on_host, on_device; /* which of the two are set; a range has both */
    int64_t lowest, highest; /* no index is outside these */
    bool rising;             /* known to be sorted, with no repeats */
    ms_column_map map;       /* on the device, if it has `heads` */
} ms_pick;

ms_pick ms_pick_range(int64_t start, int64_t count, int64_t length);

/* A list of valid indices on the host. One with a constant step becomes a range. */
ms_pick ms_pick_list(const void *indices, int width, int64_t count, int64_t length);

/* `noun` is "row" or "column". Waits if the selector is a mask on the device. */
ms_status ms_pick_resolve(ms_call *call, const ms_selector *selector, int64_t length,
                          const char *noun, ms_pick *pick);

/* The same, but a list on the device is fetched and checked too. */
ms_status ms_pick_resolve_on_host(ms_call *call, const ms_selector *selector, int64_t length,
                                  const char *noun, ms_pick *pick);

/* The positions from `first` on, without the map. */
ms_pick ms_pick_part(const ms_pick *pick, int64_t first, int64_t count);

static inline bool ms_pick_is_range(const ms_pick *pick) {
    return pick->on_host && !pick->host.list;
}

/* Sets `host` for a pick of rows. It waits, and refuses a bad index. Negative ones stay so. */
ms_status ms_pick_fetch(ms_call *call, ms_pick *pick);

/* These set `device`; and `device` and `map`. */
ms_status ms_pick_upload(ms_call *call, ms_pick *pick);
ms_status ms_pick_map(ms_call *call, ms_pick *pick);

#endif
