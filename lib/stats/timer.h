/* Times spans on a device without waiting for it: each is a pair of marks, read once the device has
 * passed them. The marks come from a bounded pool. */
#pragma once

#include "base/clock.h"
#include "stats/meter.h"
#include "stats/trace.h"

/* Several times the launches that CUDA queues before it holds the host back. */
enum { MS_TIMER_MARKS = 8192 };

typedef struct ms_timer ms_timer;

/* NULL if the host is out of memory. The trace must outlive the timer. */
ms_timer *ms_timer_create(ms_device_clock clock, ms_trace *trace);
void ms_timer_destroy(ms_timer *timer);

/* Sets the first mark of a span, and settles the spans that have ended. NULL if no mark is left. */
void *ms_timer_start(ms_timer *timer, ms_stream_role role);
void ms_timer_cancel(ms_timer *timer, void *start);

/* Ends a span, which the meter counts now. Its time reaches the meter and the trace later. The
 * event's start is when the host began to enqueue it. False if no mark is left for its end. */
bool ms_timer_stop(ms_timer *timer, void *start, ms_meter *meter, ms_trace_event event);

/* Settles the spans that have ended, and gives up on the others, whose time stays an estimate. */
void ms_timer_flush(ms_timer *timer);
