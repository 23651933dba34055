/* A meter adds up spans of one kind, of which perhaps only a sample is timed.
 *
 * Spans fall into classes whose sizes are within a factor of two, since a small span, bound by
 * latency, says little about a large one. A timed span stands for itself and for the untimed spans
 * of its class since the last timed one, in proportion to their bytes. So a slow first call counts
 * once, and the estimate follows a job whose speed changes. */
#pragma once

#include "stats/snapshot.h"

enum { MS_SIZE_CLASSES = 48 };

/* A span's weight is its bytes plus one, so that empty spans count too. */
typedef struct {
    int64_t untimed_weight;   /* that no timed span stands for yet */
    int64_t unsettled_weight; /* whose time is not in the total yet */
    int64_t last_weight;      /* of the last span whose time came in; 0 if none has */
    double last_seconds;
} ms_size_class;

/* Zero is an empty meter. */
typedef struct {
    ms_counter_value total;
    double last_seconds; /* of any class */
    ms_size_class classes[MS_SIZE_CLASSES];
} ms_meter;

/* A span whose time is still to come. */
typedef struct {
    ms_meter *meter;
    int64_t bytes, untimed_weight;
} ms_sample;

/* Count a span whose time is known now, never, or later. */
void ms_meter_add(ms_meter *meter, int64_t bytes, double seconds);
void ms_meter_add_untimed(ms_meter *meter, int64_t bytes);
ms_sample ms_meter_add_sample(ms_meter *meter, int64_t bytes);

void ms_sample_finish(ms_sample sample, double seconds);

/* The total, with an estimate for spans that no settled sample stands for. The time is unknown if
 * there are such spans and no sample at all. `peak_bytes_per_second` is 0 if unknown. */
ms_counter_value ms_meter_read(const ms_meter *meter, double peak_bytes_per_second);
