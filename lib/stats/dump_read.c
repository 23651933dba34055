#include "base/error.h"
#include "base/sizes.h"
#include "stats/dump.h"

#include <json.h>
#include <math.h>
#include <string.h>

/* A tree of JSON can take 300 times its text. */
#define MOST_DUMP_BYTES (2 * MS_MIB)

static json_object *member(json_object *object, const char *key) {
    return json_object_is_type(object, json_type_object) ? json_object_object_get(object, key)
                                                         : NULL;
}

static double real_of(json_object *object, const char *key) {
    json_object *value = member(object, key);
    const bool number =
        json_object_is_type(value, json_type_double) || json_object_is_type(value, json_type_int);
    const double real = number ? json_object_get_double(value) : MS_UNKNOWN;
    return isfinite(real) && real >= 0 ? real : MS_UNKNOWN;
}

static int64_t count_of(json_object *object, const char *key) {
    return ms_known(real_of(object, key))
               ? ms_min(json_object_get_int64(member(object, key)), MS_TOO_LARGE)
               : MS_UNKNOWN;
}

static ms_name name_of(json_object *object, const char *key) {
    const char *text = json_object_get_string(member(object, key));
    ms_name name = {""};
    ms_name_set(&name, text ? text : "");
    return name;
}

static ms_counter_value counter_of(json_object *object) {
    return (ms_counter_value){count_of(object, "count"), count_of(object, "bytes"),
                              real_of(object, "seconds"), real_of(object, "estimated_seconds")};
}

static ms_status read_operations(json_object *list, ms_stats *stats, ms_error *error) {
    for (size_t k = 0;
         json_object_is_type(list, json_type_array) && k < json_object_array_length(list); k++) {
        json_object *object = json_object_array_get_idx(list, k);
        ms_operation_stats *operation = NULL;
        MS_TRY(ms_stats_read_operation(stats, &operation, error));
        *operation = (ms_operation_stats){name_of(object, "name"), counter_of(object),
                                          count_of(object, "streamed_bytes"),
                                          real_of(object, "host_seconds")};
    }
    return MS_OK;
}

static ms_status read_dump(json_object *dump, ms_stats *stats, ms_error *error) {
    const int64_t version = count_of(dump, "version");
    if (version < 1)
        return ms_fail(error, MS_ERROR_FORMAT, "the dump is damaged or cut short");
    if (version > MS_DUMP_VERSION)
        return ms_fail(error, MS_ERROR_UNSUPPORTED,
                       "the dump has version %" PRId64 ", which needs a newer matslice", version);
    stats->producer = name_of(dump, "producer");
    stats->backend = name_of(dump, "backend");
    stats->device = name_of(dump, "device");
    for (int timing = 0; timing < MS_TIMINGS; timing++)
        if (strcmp(name_of(dump, "timing").text, ms_timing_names[timing]) == 0)
            stats->timing = (ms_timing)timing;
    stats->contexts = ms_max(count_of(dump, "contexts"), 1);
    stats->startup_seconds = real_of(dump, "startup_seconds");
    stats->elapsed_seconds = real_of(dump, "elapsed_seconds");
    stats->peak_bytes_per_second = real_of(dump, "peak_bytes_per_second");
    json_object *memory = member(dump, "device_bytes"), *whole = NULL;
    stats->current_bytes = count_of(memory, "current");
    stats->peak_bytes = count_of(memory, "peak");
    stats->budget_bytes = count_of(memory, "budget");
    stats->demand_bytes = count_of(memory, "demand");
    for (int counter = 0; counter < MS_COUNTERS; counter++) {
        const ms_counter_names *names = &ms_counters[counter];
        json_object *object = member(names->is_part ? whole : dump, names->key);
        stats->counters[counter] = counter_of(object);
        whole = names->is_part ? whole : object;
    }
    return read_operations(member(dump, "operations"), stats, error);
}

ms_status ms_dump_parse(const char *text, ms_stats *stats, ms_error *error) {
    json_tokener *parser = json_tokener_new();
    if (!parser)
        return ms_fail_no_memory(error);
    const size_t bytes = strnlen(text, MOST_DUMP_BYTES); /* the rest of a log may follow */
    json_object *dump = json_tokener_parse_ex(parser, text, (int)bytes);
    const bool goes_on = text[bytes] && json_tokener_get_error(parser) == json_tokener_continue;
    json_tokener_free(parser);
    if (goes_on)
        return ms_fail(error, MS_ERROR_FORMAT, "the dump is past the limit of %s",
                       ms_bytes(MOST_DUMP_BYTES).text);
    const ms_status status = read_dump(dump, stats, error);
    json_object_put(dump);
    return status;
}
