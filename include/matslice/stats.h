/* Statistics: where a context's time and bytes went. */
#ifndef MATSLICE_STATS_H
#define MATSLICE_STATS_H

#include <matslice/context.h>

/* A snapshot of a context's statistics, or a dump read back. Whoever receives one owns it. */
typedef struct ms_stats ms_stats;

/* Counters are always on; device time needs the context's `time_device`. Waits for the context's
 * work if device time is being measured. */
MS_API ms_status ms_context_stats(ms_context *context, ms_stats **stats, ms_error *error);

/* Zeroes the counters, drops the trace, and sets the peak to the current device bytes. */
MS_API ms_status ms_context_reset_stats(ms_context *context, ms_error *error);

/* Writes what the context's `trace` option kept, as a Chrome trace for Perfetto. Waits. */
MS_API ms_status ms_context_write_trace(ms_context *context, const char *path, ms_error *error);

MS_API void ms_stats_destroy(ms_stats *stats);

/* Writes the snapshot as versioned JSON. The file appears whole or not at all. */
MS_API ms_status ms_stats_write(const ms_stats *stats, const char *path, ms_error *error);

#endif
