/* The sum of several snapshots. */
#include "base/error.h"
#include "stats/snapshot.h"

#include <string.h>

static void agree(ms_name *name, const ms_name *other) {
    if (strcmp(name->text, other->text) != 0)
        ms_name_set(name, "mixed");
}

static void add_figures(ms_stats *sum, const ms_stats *part) {
    agree(&sum->producer, &part->producer);
    agree(&sum->backend, &part->backend);
    agree(&sum->device, &part->device);
    if (part->timing < sum->timing)
        sum->timing = part->timing;
    if (part->peak_bytes_per_second != sum->peak_bytes_per_second)
        sum->peak_bytes_per_second = MS_UNKNOWN;
    sum->contexts = ms_count_sum(sum->contexts, part->contexts);
    sum->startup_seconds = ms_seconds_sum(sum->startup_seconds, part->startup_seconds);
    sum->elapsed_seconds = ms_seconds_sum(sum->elapsed_seconds, part->elapsed_seconds);
    sum->current_bytes = ms_count_sum(sum->current_bytes, part->current_bytes);
    sum->peak_bytes = ms_count_sum(sum->peak_bytes, part->peak_bytes);
    sum->budget_bytes = ms_count_sum(sum->budget_bytes, part->budget_bytes);
    sum->demand_bytes = ms_count_sum(sum->demand_bytes, part->demand_bytes);
    for (int counter = 0; counter < MS_COUNTERS; counter++)
        sum->counters[counter] = ms_counter_sum(sum->counters[counter], part->counters[counter]);
}

/* Returns false if the host is out of memory. */
static bool add_operations(ms_stats *sum, const ms_stats *part) {
    for (int64_t k = 0; k < part->operation_count; k++) {
        const ms_operation_stats *term = &part->operations[k];
        ms_operation_stats *total = ms_stats_find_operation(sum, term->name.text);
        if (total) {
            total->value = ms_counter_sum(total->value, term->value);
            total->streamed_bytes = ms_count_sum(total->streamed_bytes, term->streamed_bytes);
            total->host_seconds = ms_seconds_sum(total->host_seconds, term->host_seconds);
            continue;
        }
        total = ms_stats_add_operation(sum);
        if (!total)
            return false;
        *total = *term;
    }
    return true;
}

ms_status ms_stats_merge(const ms_stats *const *parts, int64_t count, ms_stats **stats,
                         ms_error *error) {
    MS_REQUIRE(stats, error);
    if (count < 1)
        return ms_fail(error, MS_ERROR_ARGUMENT, "there are no statistics to merge");
    MS_REQUIRE(parts, error);
    for (int64_t k = 0; k < count; k++)
        if (!parts[k])
            return ms_fail(error, MS_ERROR_ARGUMENT, "part %" PRId64 " of the statistics is NULL",
                           k);
    ms_stats *sum = ms_stats_create();
    if (!sum)
        return ms_fail_no_memory(error);
    *sum = *parts[0];
    sum->operations = NULL;
    sum->operation_count = sum->dumps_skipped = 0;
    for (int64_t k = 0; k < count; k++) {
        if (k > 0)
            add_figures(sum, parts[k]);
        if (!add_operations(sum, parts[k])) {
            ms_stats_destroy(sum);
            return ms_fail_no_memory(error);
        }
    }
    ms_stats_sort_operations(sum);
    *stats = sum;
    return MS_OK;
}
