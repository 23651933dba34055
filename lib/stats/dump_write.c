#include "stats/dump.h"

#include "stats/json.h"

static void add_counter(ms_json object, ms_counter_value value) {
    ms_json_add_count(object, "count", value.count);
    ms_json_add_count(object, "bytes", value.bytes);
    ms_json_add_real(object, "seconds", value.seconds);
    ms_json_add_real(object, "estimated_seconds", value.estimated_seconds);
}

static void add_counters(ms_json dump, const ms_stats *stats) {
    ms_json whole = dump;
    for (int counter = 0; counter < MS_COUNTERS; counter++) {
        const ms_counter_names *names = &ms_counters[counter];
        const ms_json object = ms_json_add_object(names->is_part ? whole : dump, names->key);
        add_counter(object, stats->counters[counter]);
        if (!names->is_part)
            whole = object;
    }
}

static void add_operations(ms_json dump, const ms_stats *stats) {
    const ms_json list = ms_json_add_array(dump, "operations");
    for (int64_t k = 0; k < stats->operation_count; k++) {
        const ms_operation_stats *operation = &stats->operations[k];
        const ms_json object = ms_json_add_object(list, NULL);
        ms_json_add_text(object, "name", operation->name.text);
        add_counter(object, operation->value);
        ms_json_add_real(object, "bytes_per_second", ms_counter_bytes_per_second(operation->value));
        ms_json_add_count(object, "streamed_bytes", operation->streamed_bytes);
        ms_json_add_real(object, "host_seconds", operation->host_seconds);
    }
}

static void add_dump(ms_json dump, const ms_stats *stats) {
    ms_json_add_text(dump, "format", MS_DUMP_FORMAT);
    ms_json_add_count(dump, "version", MS_DUMP_VERSION);
    ms_json_add_text(dump, "producer", stats->producer.text);
    ms_json_add_text(dump, "backend", stats->backend.text);
    ms_json_add_text(dump, "device", stats->device.text);
    ms_json_add_text(dump, "timing", ms_timing_names[stats->timing]);
    ms_json_add_count(dump, "contexts", stats->contexts);
    ms_json_add_real(dump, "startup_seconds", stats->startup_seconds);
    ms_json_add_real(dump, "elapsed_seconds", stats->elapsed_seconds);
    ms_json_add_real(dump, "peak_bytes_per_second", stats->peak_bytes_per_second);
    const ms_json memory = ms_json_add_object(dump, "device_bytes");
    ms_json_add_count(memory, "current", stats->current_bytes);
    ms_json_add_count(memory, "peak", stats->peak_bytes);
    ms_json_add_count(memory, "budget", stats->budget_bytes);
    ms_json_add_count(memory, "demand", stats->demand_bytes);
    add_counters(dump, stats);
    add_operations(dump, stats);
}

ms_status ms_dump_render(const ms_stats *stats, char **text, ms_error *error) {
    bool failed = false;
    const ms_json dump = ms_json_start(&failed);
    add_dump(dump, stats);
    return ms_json_finish(dump, true, text, error);
}
