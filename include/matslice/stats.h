/* Statistics: where a context's time and bytes went. docs/statistics.md explains each figure. */
#ifndef MATSLICE_STATS_H
#define MATSLICE_STATS_H

#include <matslice/context.h>

/* A snapshot of a context's statistics, or a dump read back. Whoever receives one owns it. It never
 * changes, and does not need its context. */
typedef struct ms_stats ms_stats;

/* Counters are always on; device time needs the context's `time_device`. Waits for the context's
 * work if device time is being measured. */
MS_API ms_status ms_context_stats(ms_context *context, ms_stats **stats, ms_error *error);

/* Zeroes the counters, drops the trace, and sets the peak to the current device bytes. */
MS_API ms_status ms_context_reset_stats(ms_context *context, ms_error *error);

/* Writes what the context's `trace` option kept, as a Chrome trace for Perfetto. Waits. Fails
 * without that option, and with MS_ERROR_IO. */
MS_API ms_status ms_context_write_trace(ms_context *context, const char *path, ms_error *error);

/* Reads a dump of ours, or the last statistics that SystemML or SystemDS printed in a log, which
 * may be cut short. "-" is standard input. Fails with MS_ERROR_IO or MS_ERROR_FORMAT. */
MS_API ms_status ms_stats_read(const char *path, ms_stats **stats, ms_error *error);

/* The same from text in memory, such as MS_STATS_JSON that another process rendered. */
MS_API ms_status ms_stats_parse(const char *text, ms_stats **stats, ms_error *error);

/* Adds up snapshots, such as those of a cluster's workers: counters, operations of one name, device
 * bytes, and start-up and elapsed times too, so that shares of the time stay true. A figure that
 * any of them lacks is unknown, and a name in which they differ is "mixed". */
MS_API ms_status ms_stats_merge(const ms_stats *const *parts, int64_t count, ms_stats **stats,
                                ms_error *error);

/* Its strings end with it. */
MS_API void ms_stats_destroy(ms_stats *stats);

/* The value of any figure below that was not measured, or that a dump lacks. */
#define MS_UNKNOWN (-1)

/* The strings belong to the snapshot, and are empty if unknown. */
typedef struct {
    size_t size;          /* set by the caller */
    const char *producer; /* "matslice 0.2.0", "SystemML" or "SystemDS" */
    const char *backend, *device;
    double startup_seconds;
    double elapsed_seconds;       /* since start-up began, or since the last reset */
    double peak_bytes_per_second; /* of the device's memory */
    int64_t current_bytes, peak_bytes, budget_bytes; /* device memory, the pool included */
    int64_t demand_bytes; /* the budget that would have held all blocks in use, and the scratch */
    int64_t operation_count;
    int64_t dumps_skipped; /* earlier dumps in the log that this one was read from */
    int64_t contexts;      /* how many were merged into it, or 1 */
} ms_stats_info;

/* The figures of the snapshot as a whole. */
MS_API ms_status ms_stats_describe(const ms_stats *stats, ms_stats_info *info, ms_error *error);

/* An indented comment marks a part of the counter above it. */
typedef enum {
    MS_COUNTER_KERNELS = 0,        /* all operations together */
    MS_COUNTER_TO_DEVICE,          /* all that crossed the bus to the device */
    MS_COUNTER_COPIED,             /*   in copies */
    MS_COUNTER_STREAMED,           /*   as kernels used host memory; the time is also theirs */
    MS_COUNTER_FROM_DEVICE,        /* copies to the host */
    MS_COUNTER_BLOCK_UPLOADS,      /* whole blocks among the copies; not timed apart */
    MS_COUNTER_REPEATED_UPLOADS,   /*   of blocks that had been evicted */
    MS_COUNTER_EVICTIONS,          /* blocks taken off the device */
    MS_COUNTER_BUDGET_EVICTIONS,   /*   to stay within the budget */
    MS_COUNTER_PRESSURE_EVICTIONS, /*   as someone else had taken the device's memory */
    MS_COUNTER_REQUEST_EVICTIONS,  /*   by ms_matrix_evict */
    MS_COUNTER_ALLOCATIONS,        /* device memory from the driver or the caller's allocator */
    MS_COUNTER_REUSES,             /* device memory from the pool */
    MS_COUNTER_FREES,              /* device memory given back */
    MS_COUNTER_PAGE_LOCKS,         /* host memory made visible to the device */
    MS_COUNTER_SOURCE_READS,       /* rows read from a file or another row source */
    MS_COUNTER_TO_DENSE,           /* operations that turned sparse into dense */
    MS_COUNTER_TO_SPARSE,          /* and dense into sparse */
    /* Only SystemML and SystemDS report these. */
    MS_COUNTER_SPARSE_TO_SPARSE,
    MS_COUNTER_ZERO_FILLS,
    MS_COUNTER_COMPILATION,
    MS_COUNTER_GARBAGE_COLLECTION,
    /* The first two share out the time of MS_COUNTER_SOURCE_READS, summed over all threads. */
    MS_COUNTER_FILE_READS,    /* getting the bytes, as files store them */
    MS_COUNTER_DECODING,      /* decompressing, converting and checking them */
    MS_COUNTER_READ_WAITS,    /* the time in which a call could do nothing but wait for rows */
    MS_COUNTER_PACKED,        /* blocks that were packed, and their bytes afterwards */
    MS_COUNTER_PACKING_SAVED, /* the same blocks, and how much more they took as CSR */
} ms_counter;

/* The figures of a counter or of an operation. */
typedef struct {
    size_t size;      /* set by the caller */
    const char *name; /* belongs to the snapshot */
    int64_t count, bytes;
    double seconds;
    double estimated_seconds; /* the part of `seconds` that was scaled from a sample */
    double host_seconds;      /* operations only: from call to return */
} ms_stats_entry;

/* Fails for a counter that this version does not have. */
MS_API ms_status ms_stats_counter(const ms_stats *stats, ms_counter counter, ms_stats_entry *entry,
                                  ms_error *error);

/* Operations come heaviest first: by time, then by bytes. Fails with MS_ERROR_INDEX if there is no
 * such operation. */
MS_API ms_status ms_stats_operation(const ms_stats *stats, int64_t index, ms_stats_entry *entry,
                                    ms_error *error);

/* Writes the snapshot as versioned JSON. The file appears whole or not at all. Fails with
 * MS_ERROR_IO. */
MS_API ms_status ms_stats_write(const ms_stats *stats, const char *path, ms_error *error);

typedef enum {
    MS_STATS_TABLE = 0, /* the counters in use and the heavy hitters */
    MS_STATS_REPORT,    /* the same, with bars for where the time went, and what stands out */
    MS_STATS_JSON,      /* what ms_stats_write writes */
} ms_stats_style;

/* Renders whole lines of text, which the caller ends with ms_stats_text_destroy. */
MS_API ms_status ms_stats_render(const ms_stats *stats, ms_stats_style style, char **text,
                                 ms_error *error);

/* Renders the two side by side, with what changed; MS_STATS_JSON gives an array of both. */
MS_API ms_status ms_stats_compare(const ms_stats *before, const ms_stats *after,
                                  ms_stats_style style, char **text, ms_error *error);

/* Frees what those two render. */
MS_API void ms_stats_text_destroy(char *text);

#endif
