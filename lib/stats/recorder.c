#include "stats/recorder.h"

#include "base/error.h"
#include "base/sizes.h"
#include "stats/nvtx.h"
#include "stats/timer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_OPERATIONS = 64, /* more than the library has; the last stands for any others */
    CALLS_TIMED_IN_FULL = 16,
    CONVERSIONS = MS_CONVERTS_TO_SPARSE + 1,
};

/* Later kernels are timed by chance, about once in this much of their time. A pair of marks costs
 * the device up to 4 microseconds, which is then 0.4%. Short kernels still get a least chance. */
static const double SECONDS_PER_SAMPLE = 1e-3;
static const double LEAST_CHANCE = 1.0 / 64;

/* The `host_seconds` of a span on the device that is not timed. */
static const double UNTIMED = -1;

static const struct {
    ms_counter counter;
    const char *name; /* in the trace */
} event_kinds[MS_EVENT_KINDS] = {
    [MS_EVENT_ALLOCATION] = {MS_COUNTER_ALLOCATIONS, "allocation"},
    [MS_EVENT_REUSE] = {MS_COUNTER_REUSES, "reuse"},
    [MS_EVENT_FREE] = {MS_COUNTER_FREES, "free"},
    [MS_EVENT_PAGE_LOCK] = {MS_COUNTER_PAGE_LOCKS, "page lock"},
    [MS_EVENT_READ_WAIT] = {MS_COUNTER_READ_WAITS, "waiting for rows"},
    [MS_EVENT_TO_DEVICE] = {MS_COUNTER_COPIED, "to device"},
    [MS_EVENT_FROM_DEVICE] = {MS_COUNTER_FROM_DEVICE, "from device"},
    [MS_EVENT_STREAMED] = {MS_COUNTER_STREAMED, "streamed"},
    [MS_EVENT_EVICTION_BUDGET] = {MS_COUNTER_BUDGET_EVICTIONS, "eviction (budget)"},
    [MS_EVENT_EVICTION_PRESSURE] = {MS_COUNTER_PRESSURE_EVICTIONS, "eviction (pressure)"},
    [MS_EVENT_EVICTION_REQUEST] = {MS_COUNTER_REQUEST_EVICTIONS, "eviction (request)"},
};

typedef struct {
    const char *name;
    int64_t calls, streamed_bytes;
    double host_seconds;
    ms_counter_value conversions[CONVERSIONS]; /* counts and bytes */
    /* Kernels that use host memory run at the speed of the bus, so they are metered apart. */
    ms_meter resident, streaming;
} operation_record;

struct ms_recorder {
    ms_name backend, device;
    ms_timing timing;
    double startup_seconds, origin_seconds, peak_bytes_per_second;
    int64_t budget_bytes, current_bytes, peak_bytes, demand_bytes;
    ms_timer *timer; /* with MS_TIMING_DEVICE */
    ms_trace trace;
    uint64_t random;
    ms_call_record call;
    operation_record *operation; /* the call's; NULL between calls */
    ms_counter_value source_reads, file_reads, decoding;
    ms_counter_value block_uploads, repeated_uploads, packed, packing_saved;
    ms_meter events[MS_EVENT_KINDS];
    int operation_count;
    operation_record operations[MOST_OPERATIONS];
};

ms_recorder *ms_recorder_create(const ms_recorder_setup *setup) {
    ms_recorder *recorder = calloc(1, sizeof *recorder);
    if (!recorder)
        return NULL;
    ms_name_set(&recorder->backend, setup->backend_name);
    ms_name_set(&recorder->device, setup->device_name);
    recorder->startup_seconds = setup->startup_seconds;
    recorder->origin_seconds = ms_now_seconds() - setup->startup_seconds;
    recorder->peak_bytes_per_second = setup->peak_bytes_per_second;
    recorder->budget_bytes = setup->budget_bytes;
    if (!setup->clock.record) {
        recorder->timing = MS_TIMING_HOST;
    } else if (setup->time_device || setup->trace) {
        recorder->timing = MS_TIMING_DEVICE;
        recorder->timer = ms_timer_create(setup->clock, &recorder->trace);
    }
    if (setup->trace) /* pages that no event reaches are never touched */
        recorder->trace.events = malloc(MS_TRACE_EVENTS * sizeof *recorder->trace.events);
    if ((recorder->timing == MS_TIMING_DEVICE && !recorder->timer) ||
        (setup->trace && !recorder->trace.events)) {
        ms_recorder_destroy(recorder);
        return NULL;
    }
    ms_trace_add(&recorder->trace, (ms_trace_event){.name = "start-up",
                                                    .start_seconds = recorder->origin_seconds,
                                                    .seconds = setup->startup_seconds});
    return recorder;
}

void ms_recorder_destroy(ms_recorder *recorder) {
    if (!recorder)
        return;
    ms_timer_destroy(recorder->timer);
    free(recorder->trace.events);
    free(recorder);
}

ms_span ms_span_on_host(void) {
    return (ms_span){.host_seconds = ms_now_seconds()};
}

ms_span ms_span_on_device(ms_recorder *recorder, ms_stream_role role) {
    if (recorder->timing == MS_TIMING_HOST)
        return ms_span_on_host();
    void *mark = recorder->timer ? ms_timer_start(recorder->timer, role) : NULL;
    return (ms_span){.host_seconds = mark ? ms_now_seconds() : UNTIMED, .mark = mark, .role = role};
}

static void end_span(ms_recorder *recorder, ms_span span, ms_meter *meter, const char *name,
                     int64_t bytes) {
    ms_trace_event event = {.name = name, .start_seconds = span.host_seconds, .bytes = bytes};
    if (!span.mark && span.host_seconds != UNTIMED) {
        event.seconds = ms_now_seconds() - span.host_seconds;
        ms_meter_add(meter, bytes, event.seconds);
        ms_trace_add(&recorder->trace, event);
        return;
    }
    event.track = span.role == MS_STREAM_COPY ? MS_TRACK_COPY : MS_TRACK_WORK;
    if (!span.mark || !ms_timer_stop(recorder->timer, span.mark, meter, event)) {
        ms_meter_add_untimed(meter, bytes);
        recorder->trace.dropped++;
    }
}

static operation_record *find_operation(ms_recorder *recorder, const char *name) {
    for (int k = 0; k < recorder->operation_count; k++)
        if (strcmp(recorder->operations[k].name, name) == 0)
            return &recorder->operations[k];
    if (recorder->operation_count < MOST_OPERATIONS) {
        const bool is_last = recorder->operation_count == MOST_OPERATIONS - 1;
        recorder->operations[recorder->operation_count++].name = is_last ? "other" : name;
    }
    return &recorder->operations[recorder->operation_count - 1];
}

static operation_record *current_operation(ms_recorder *recorder) {
    return recorder->operation ? recorder->operation : find_operation(recorder, "other");
}

void ms_recorder_event(ms_recorder *recorder, ms_span span, ms_event_kind kind, int64_t bytes) {
    if (kind == MS_EVENT_STREAMED) {
        current_operation(recorder)->streamed_bytes += bytes;
        recorder->call.streaming = true;
    }
    end_span(recorder, span, &recorder->events[kind], event_kinds[kind].name, bytes);
}

void ms_recorder_cancel(ms_recorder *recorder, ms_span span) {
    if (span.mark)
        ms_timer_cancel(recorder->timer, span.mark);
}

ms_call_record ms_recorder_suspend(ms_recorder *recorder) {
    const ms_call_record record = recorder->call;
    ms_recorder_resume(recorder, (ms_call_record){0});
    return record;
}

/* The operation is found anew, since the statistics may have been reset. */
void ms_recorder_resume(ms_recorder *recorder, ms_call_record record) {
    recorder->call = record;
    recorder->operation = record.name ? find_operation(recorder, record.name) : NULL;
}

void ms_recorder_operation_begin(ms_recorder *recorder, const char *name) {
    ms_nvtx_push(name);
    ms_recorder_resume(recorder, (ms_call_record){.name = name, .start_seconds = ms_now_seconds()});
}

void ms_recorder_operation_end(ms_recorder *recorder, bool succeeded, ms_conversion conversion) {
    operation_record *operation = recorder->operation;
    const ms_call_record call = ms_recorder_suspend(recorder);
    const double seconds = ms_now_seconds() - call.start_seconds;
    operation->host_seconds += seconds;
    if (succeeded) {
        operation->calls++;
        operation->conversions[conversion].count++;
        operation->conversions[conversion].bytes += call.bytes;
    }
    ms_trace_add(&recorder->trace, (ms_trace_event){.name = operation->name,
                                                    .start_seconds = call.start_seconds,
                                                    .seconds = seconds,
                                                    .bytes = call.bytes});
    ms_nvtx_pop();
}

static void count_reads(ms_counter_value *counter, int64_t reads, int64_t bytes, double seconds) {
    *counter = ms_counter_sum(*counter, (ms_counter_value){reads, bytes, seconds, 0});
}

void ms_recorder_source_read(ms_recorder *recorder, const ms_source_reading *reading) {
    if (reading->bytes == 0)
        return;
    const double decoding = fmin(fmax(reading->cost.decode_seconds, 0), reading->seconds);
    count_reads(&recorder->source_reads, reading->reads, reading->bytes, reading->seconds);
    count_reads(&recorder->file_reads, reading->reads, ms_max(reading->cost.file_bytes, 0),
                reading->seconds - decoding);
    count_reads(&recorder->decoding, reading->reads, reading->bytes, decoding);
    ms_trace_add(&recorder->trace, (ms_trace_event){.name = "source read",
                                                    .track = ms_track_of_thread(reading->thread),
                                                    .start_seconds = reading->start_seconds,
                                                    .seconds = reading->seconds,
                                                    .bytes = reading->bytes});
}

void ms_recorder_upload(ms_recorder *recorder, const ms_source_reading *reading, int64_t bytes,
                        double seconds) {
    ms_meter *meter = &recorder->events[MS_EVENT_TO_DEVICE];
    if (recorder->timing == MS_TIMING_OFF) {
        ms_meter_add_untimed(meter, bytes);
        return;
    }
    ms_meter_add(meter, bytes, seconds);
    ms_trace_add(&recorder->trace,
                 (ms_trace_event){.name = event_kinds[MS_EVENT_TO_DEVICE].name,
                                  .track = ms_track_of_thread(reading->thread),
                                  .start_seconds = reading->start_seconds + reading->seconds,
                                  .seconds = seconds,
                                  .bytes = bytes});
}

/* Uniform in [0, 1), from Knuth's linear congruential generator. A fixed stride would do, but for
 * jobs whose calls repeat with the same period. */
static double draw(ms_recorder *recorder) {
    recorder->random = recorder->random * 6364136223846793005U + 1442695040888963407U;
    return (double)(recorder->random >> 11) * 0x1p-53;
}

static bool skips_timing(ms_recorder *recorder) {
    const operation_record *operation = current_operation(recorder);
    if (!recorder->timer || recorder->trace.events || recorder->call.streaming ||
        operation->calls < CALLS_TIMED_IN_FULL)
        return false;
    const double chance = operation->resident.last_seconds / SECONDS_PER_SAMPLE;
    return draw(recorder) >= fmax(chance, LEAST_CHANCE);
}

ms_span ms_recorder_work_begin(ms_recorder *recorder) {
    if (skips_timing(recorder))
        return (ms_span){.host_seconds = UNTIMED};
    return ms_span_on_device(recorder, MS_STREAM_WORK);
}

void ms_recorder_work_end(ms_recorder *recorder, ms_span span, int64_t bytes) {
    operation_record *operation = current_operation(recorder);
    ms_meter *meter = recorder->call.streaming ? &operation->streaming : &operation->resident;
    end_span(recorder, span, meter, operation->name, bytes);
    recorder->call.bytes += bytes;
    recorder->call.streaming = false;
}

void ms_recorder_budget(ms_recorder *recorder, int64_t bytes) {
    recorder->budget_bytes = bytes;
}

void ms_recorder_device_bytes(ms_recorder *recorder, int64_t bytes) {
    recorder->current_bytes = bytes;
    recorder->peak_bytes = ms_max(recorder->peak_bytes, bytes);
    if (recorder->trace.events)
        ms_trace_add(&recorder->trace, (ms_trace_event){.name = "device bytes",
                                                        .track = MS_TRACK_DEVICE_BYTES,
                                                        .start_seconds = ms_now_seconds(),
                                                        .bytes = bytes});
}

void ms_recorder_block_uploaded(ms_recorder *recorder, int64_t bytes, bool again) {
    const ms_counter_value upload = {.count = 1, .bytes = bytes};
    recorder->block_uploads = ms_counter_sum(recorder->block_uploads, upload);
    if (again)
        recorder->repeated_uploads = ms_counter_sum(recorder->repeated_uploads, upload);
}

void ms_recorder_block_packed(ms_recorder *recorder, int64_t bytes, int64_t saved_bytes) {
    recorder->packed =
        ms_counter_sum(recorder->packed, (ms_counter_value){.count = 1, .bytes = bytes});
    recorder->packing_saved = ms_counter_sum(recorder->packing_saved,
                                             (ms_counter_value){.count = 1, .bytes = saved_bytes});
}

void ms_recorder_demand(ms_recorder *recorder, int64_t bytes) {
    recorder->demand_bytes = ms_max(recorder->demand_bytes, bytes);
}

bool ms_recorder_times_device(const ms_recorder *recorder) {
    return recorder->timer != NULL;
}

static void flush(ms_recorder *recorder) {
    if (recorder->timer)
        ms_timer_flush(recorder->timer);
}

static ms_counter_value with_time_of(ms_counter_value value, ms_counter_value timed, double share) {
    const bool known = ms_known(timed.seconds);
    value.seconds = known ? share * timed.seconds : MS_UNKNOWN;
    value.estimated_seconds = known ? share * timed.estimated_seconds : MS_UNKNOWN;
    return value;
}

static void add_to(ms_stats *stats, ms_counter counter, ms_counter_value value) {
    stats->counters[counter] = ms_counter_sum(stats->counters[counter], value);
}

/* Whether a call converts is known only after its kernels were metered, so conversions get their
 * share of the operation's time by bytes. */
static void add_conversions(ms_stats *stats, ms_counter counter, ms_counter_value calls,
                            ms_counter_value all) {
    const double share = all.bytes ? (double)calls.bytes / (double)all.bytes : 0;
    if (calls.count > 0)
        add_to(stats, counter, with_time_of(calls, all, share));
}

static bool read_operation(const ms_recorder *recorder, const operation_record *operation,
                           ms_stats *stats) {
    const ms_counter_value streaming = ms_meter_read(&operation->streaming, 0);
    ms_counter_value value = ms_meter_read(&operation->resident, recorder->peak_bytes_per_second);
    value = ms_counter_sum(value, streaming);
    if (value.count == 0 && operation->calls == 0)
        return true;
    value.count = operation->calls;
    add_to(stats, MS_COUNTER_KERNELS, value);
    add_to(stats, MS_COUNTER_STREAMED, with_time_of((ms_counter_value){0}, streaming, 1));
    add_conversions(stats, MS_COUNTER_TO_DENSE, operation->conversions[MS_CONVERTS_TO_DENSE],
                    value);
    add_conversions(stats, MS_COUNTER_TO_SPARSE, operation->conversions[MS_CONVERTS_TO_SPARSE],
                    value);
    ms_operation_stats *result = ms_stats_add_operation(stats);
    if (!result)
        return false;
    ms_name_set(&result->name, operation->name);
    result->value = value;
    result->streamed_bytes = operation->streamed_bytes;
    result->host_seconds = operation->host_seconds;
    return true;
}

static bool read_counters(const ms_recorder *recorder, ms_stats *stats) {
    ms_counter_value *counters = stats->counters;
    for (int counter = 0; counter <= MS_COUNTER_TO_SPARSE; counter++)
        counters[counter] = (ms_counter_value){0};
    for (int kind = 0; kind < MS_EVENT_KINDS; kind++)
        counters[event_kinds[kind].counter] = ms_meter_read(&recorder->events[kind], 0);
    counters[MS_COUNTER_SOURCE_READS] = recorder->source_reads;
    counters[MS_COUNTER_FILE_READS] = recorder->file_reads;
    counters[MS_COUNTER_DECODING] = recorder->decoding;
    counters[MS_COUNTER_PACKED] = with_time_of(recorder->packed, MS_UNKNOWN_COUNTER, 1);
    counters[MS_COUNTER_PACKING_SAVED] =
        with_time_of(recorder->packing_saved, MS_UNKNOWN_COUNTER, 1);
    counters[MS_COUNTER_BLOCK_UPLOADS] =
        with_time_of(recorder->block_uploads, MS_UNKNOWN_COUNTER, 1);
    counters[MS_COUNTER_REPEATED_UPLOADS] =
        with_time_of(recorder->repeated_uploads, MS_UNKNOWN_COUNTER, 1);
    /* The time of streaming is that of the kernels, which the operations add. */
    counters[MS_COUNTER_STREAMED] =
        with_time_of(counters[MS_COUNTER_STREAMED], (ms_counter_value){0}, 1);
    for (int k = 0; k < recorder->operation_count; k++)
        if (!read_operation(recorder, &recorder->operations[k], stats))
            return false;
    ms_stats_sort_operations(stats);
    add_to(stats, MS_COUNTER_TO_DEVICE, counters[MS_COUNTER_COPIED]);
    add_to(stats, MS_COUNTER_TO_DEVICE, counters[MS_COUNTER_STREAMED]);
    for (int cause = MS_COUNTER_BUDGET_EVICTIONS; cause <= MS_COUNTER_REQUEST_EVICTIONS; cause++)
        add_to(stats, MS_COUNTER_EVICTIONS, counters[cause]);
    return true;
}

ms_status ms_recorder_snapshot(ms_recorder *recorder, ms_stats **stats, ms_error *error) {
    MS_REQUIRE(stats, error);
    flush(recorder);
    ms_stats *result = ms_stats_create();
    if (!result || !read_counters(recorder, result)) {
        ms_stats_destroy(result);
        return ms_fail_no_memory(error);
    }
    ms_name_set(&result->producer, "matslice " MS_VERSION);
    result->backend = recorder->backend;
    result->device = recorder->device;
    result->timing = recorder->timing;
    result->startup_seconds = recorder->startup_seconds;
    result->elapsed_seconds = ms_now_seconds() - recorder->origin_seconds;
    if (recorder->peak_bytes_per_second > 0)
        result->peak_bytes_per_second = recorder->peak_bytes_per_second;
    result->current_bytes = recorder->current_bytes;
    result->peak_bytes = recorder->peak_bytes;
    result->budget_bytes = recorder->budget_bytes;
    result->demand_bytes = recorder->demand_bytes;
    *stats = result;
    return MS_OK;
}

ms_status ms_recorder_write_trace(ms_recorder *recorder, const char *path, ms_error *error) {
    MS_REQUIRE(path, error);
    if (!recorder->trace.events)
        return ms_fail(error, MS_ERROR_STATE,
                       "this context keeps no trace: create it with the option `trace`");
    flush(recorder);
    return ms_trace_write(&recorder->trace, recorder->device.text, recorder->origin_seconds, path,
                          error);
}

void ms_recorder_reset(ms_recorder *recorder) {
    flush(recorder);
    memset(recorder->events, 0, sizeof recorder->events);
    memset(recorder->operations, 0, (size_t)recorder->operation_count * sizeof(operation_record));
    recorder->operation_count = 0;
    recorder->block_uploads = recorder->repeated_uploads = (ms_counter_value){0};
    recorder->packed = recorder->packing_saved = (ms_counter_value){0};
    recorder->source_reads = recorder->file_reads = recorder->decoding = (ms_counter_value){0};
    recorder->trace.count = recorder->trace.dropped = 0;
    recorder->startup_seconds = 0;
    recorder->origin_seconds = ms_now_seconds();
    recorder->peak_bytes = recorder->demand_bytes = 0;
    ms_recorder_device_bytes(recorder, recorder->current_bytes);
}
