/* Statistics at rest: what the recorder and the readers make, and the writers show. */
#pragma once

#include <matslice/stats.h>

enum { MS_COUNTERS = MS_COUNTER_PACKING_SAVED + 1, MS_NAME_BYTES = 256 };

/* The most that a dump or a log may list. They are found by name, one after another. */
enum { MS_MOST_OPERATIONS = 2000 };

/* Each figure is a sum, or MS_UNKNOWN, so the counters of several runs can be added. */
typedef struct {
    int64_t count, bytes;
    double seconds, estimated_seconds;
} ms_counter_value;

#define MS_UNKNOWN_COUNTER ((ms_counter_value){MS_UNKNOWN, MS_UNKNOWN, MS_UNKNOWN, MS_UNKNOWN})

/* Printable UTF-8, so that it is safe on a terminal and in JSON. */
typedef struct {
    char text[MS_NAME_BYTES];
} ms_name;

typedef struct {
    ms_name name;
    ms_counter_value value;
    int64_t streamed_bytes;
    double host_seconds;
} ms_operation_stats;

/* Which clock timed kernels and copies. */
typedef enum {
    MS_TIMING_OFF = 0,
    MS_TIMING_HOST,
    MS_TIMING_DEVICE,
    MS_TIMINGS,
} ms_timing;

extern const char *const ms_timing_names[MS_TIMINGS];

struct ms_stats {
    ms_name producer, backend, device;
    ms_timing timing;
    double startup_seconds, elapsed_seconds, peak_bytes_per_second;
    int64_t current_bytes, peak_bytes, budget_bytes, demand_bytes;
    ms_counter_value counters[MS_COUNTERS];
    ms_operation_stats *operations;
    int64_t operation_count;
    int64_t dumps_skipped;
    int64_t contexts; /* more than one if it was merged */
};

typedef struct {
    const char *key;   /* in JSON */
    const char *label; /* in text */
    bool is_part;      /* of the nearest counter before it that is not */
} ms_counter_names;

extern const ms_counter_names ms_counters[MS_COUNTERS];

/* One in which everything is unknown, or NULL if the host is out of memory. */
ms_stats *ms_stats_create(void);

/* NULL if there is none of that name. */
ms_operation_stats *ms_stats_find_operation(const ms_stats *stats, const char *name);

/* Appends an operation whose figures are unknown. NULL if the host is out of memory. */
ms_operation_stats *ms_stats_add_operation(ms_stats *stats);

/* The same for a reader, which is held to the limit. */
ms_status ms_stats_read_operation(ms_stats *stats, ms_operation_stats **operation, ms_error *error);

void ms_stats_sort_operations(ms_stats *stats);

/* Appends as much of the text as fits, with '?' for each byte of what is not printable UTF-8. */
void ms_name_append(ms_name *name, const char *text, size_t bytes);
void ms_name_set(ms_name *name, const char *text);

/* A figure of the sum is unknown if that of either term is. */
int64_t ms_count_sum(int64_t a, int64_t b);
double ms_seconds_sum(double a, double b);
ms_counter_value ms_counter_sum(ms_counter_value a, ms_counter_value b);

static inline bool ms_known(double figure) {
    return figure >= 0;
}

/* Unknown unless both figures are known and the quotient exists. */
static inline double ms_ratio(double dividend, double divisor) {
    return ms_known(dividend) && divisor > 0 ? dividend / divisor : MS_UNKNOWN;
}

static inline double ms_counter_bytes_per_second(ms_counter_value value) {
    return ms_ratio((double)value.bytes, value.seconds);
}
