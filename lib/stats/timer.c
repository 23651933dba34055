#include "stats/timer.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_PENDING = MS_TIMER_MARKS / 2 };

typedef struct {
    void *start, *stop;
    ms_sample sample;
    ms_trace_event event;
} pending_span;

struct ms_timer {
    ms_device_clock clock;
    ms_trace *trace;
    int made_count, idle_count;
    int oldest, pending_count;
    void *anchor; /* the start of the last span that was placed in the trace */
    double anchor_seconds;
    void *idle[MS_TIMER_MARKS];
    pending_span pending[MOST_PENDING]; /* a ring */
};

ms_timer *ms_timer_create(ms_device_clock clock, ms_trace *trace) {
    ms_timer *timer = calloc(1, sizeof *timer);
    if (timer) {
        timer->clock = clock;
        timer->trace = trace;
    }
    return timer;
}

static void *take_mark(ms_timer *timer) {
    if (timer->idle_count > 0)
        return timer->idle[--timer->idle_count];
    if (timer->made_count == MS_TIMER_MARKS)
        return NULL;
    void *mark = timer->clock.create(timer->clock.state);
    timer->made_count += mark != NULL;
    return mark;
}

static void *set_mark(ms_timer *timer, ms_stream_role role) {
    void *mark = take_mark(timer);
    if (mark)
        timer->clock.record(timer->clock.state, mark, role);
    return mark;
}

static void return_mark(ms_timer *timer, void *mark) {
    if (mark)
        timer->idle[timer->idle_count++] = mark;
}

static void drop_oldest(ms_timer *timer) {
    return_mark(timer, timer->pending[timer->oldest].start);
    return_mark(timer, timer->pending[timer->oldest].stop);
    timer->oldest = (timer->oldest + 1) % MOST_PENDING;
    timer->pending_count--;
}

void ms_timer_destroy(ms_timer *timer) {
    if (!timer)
        return;
    while (timer->pending_count > 0)
        drop_oldest(timer);
    return_mark(timer, timer->anchor);
    for (int k = 0; k < timer->idle_count; k++)
        timer->clock.destroy(timer->clock.state, timer->idle[k]);
    free(timer);
}

/* Puts a span on the host's time axis. It is measured from the span before it: an hour from a fixed
 * origin, a float is only good to 200 microseconds. No span starts before it was enqueued, which
 * places the first one, and pulls the device's clock along if it lags. */
static void place_in_trace(ms_timer *timer, pending_span *span) {
    double gap = 0;
    if (timer->anchor && timer->clock.elapsed(timer->clock.state, timer->anchor, span->start, &gap))
        span->event.start_seconds = fmax(span->event.start_seconds, timer->anchor_seconds + gap);
    ms_trace_add(timer->trace, span->event);
    return_mark(timer, timer->anchor);
    timer->anchor = span->start;
    timer->anchor_seconds = span->event.start_seconds;
    span->start = NULL;
}

static bool settle_oldest(ms_timer *timer) {
    pending_span *span = &timer->pending[timer->oldest];
    if (!timer->clock.elapsed(timer->clock.state, span->start, span->stop, &span->event.seconds))
        return false;
    ms_sample_finish(span->sample, span->event.seconds);
    if (timer->trace->events)
        place_in_trace(timer, span);
    drop_oldest(timer);
    return true;
}

void *ms_timer_start(ms_timer *timer, ms_stream_role role) {
    /* Before the mark, or an idle device would count this time as the span's. */
    while (timer->pending_count > 0 && settle_oldest(timer))
        continue;
    return set_mark(timer, role);
}

void ms_timer_cancel(ms_timer *timer, void *start) {
    return_mark(timer, start);
}

bool ms_timer_stop(ms_timer *timer, void *start, ms_meter *meter, ms_trace_event event) {
    void *stop = set_mark(timer, event.track == MS_TRACK_COPY ? MS_STREAM_COPY : MS_STREAM_WORK);
    if (!stop) {
        return_mark(timer, start);
        return false;
    }
    timer->pending[(timer->oldest + timer->pending_count++) % MOST_PENDING] =
        (pending_span){start, stop, ms_meter_add_sample(meter, event.bytes), event};
    return true;
}

void ms_timer_flush(ms_timer *timer) {
    while (timer->pending_count > 0) {
        if (!settle_oldest(timer)) {
            timer->trace->dropped++;
            drop_oldest(timer);
        }
    }
}
