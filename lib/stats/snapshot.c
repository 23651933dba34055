#include "stats/snapshot.h"

#include "base/error.h"
#include "base/options.h"
#include "base/text/utf8.h"

#include <stdlib.h>
#include <string.h>

const char *const ms_timing_names[MS_TIMINGS] = {"off", "host", "device"};

const ms_counter_names ms_counters[MS_COUNTERS] = {
    [MS_COUNTER_KERNELS] = {"kernels", "kernels", false},
    [MS_COUNTER_TO_DEVICE] = {"to_device", "to device", false},
    [MS_COUNTER_COPIED] = {"copied", "copied", true},
    [MS_COUNTER_STREAMED] = {"streamed", "streamed by kernels", true},
    [MS_COUNTER_FROM_DEVICE] = {"from_device", "from device", false},
    [MS_COUNTER_BLOCK_UPLOADS] = {"block_uploads", "blocks uploaded", false},
    [MS_COUNTER_REPEATED_UPLOADS] = {"repeated", "after eviction", true},
    [MS_COUNTER_EVICTIONS] = {"evictions", "evictions", false},
    [MS_COUNTER_BUDGET_EVICTIONS] = {"budget", "for the budget", true},
    [MS_COUNTER_PRESSURE_EVICTIONS] = {"pressure", "under pressure", true},
    [MS_COUNTER_REQUEST_EVICTIONS] = {"request", "on request", true},
    [MS_COUNTER_ALLOCATIONS] = {"allocations", "allocations", false},
    [MS_COUNTER_REUSES] = {"reuses", "reuses", false},
    [MS_COUNTER_FREES] = {"frees", "frees", false},
    [MS_COUNTER_PAGE_LOCKS] = {"page_locks", "page locking", false},
    [MS_COUNTER_SOURCE_READS] = {"source_reads", "source reads", false},
    [MS_COUNTER_TO_DENSE] = {"to_dense", "sparse to dense", false},
    [MS_COUNTER_TO_SPARSE] = {"to_sparse", "dense to sparse", false},
    [MS_COUNTER_SPARSE_TO_SPARSE] = {"sparse_to_sparse", "sparse to sparse", false},
    [MS_COUNTER_ZERO_FILLS] = {"zero_fills", "zero fills", false},
    [MS_COUNTER_COMPILATION] = {"compilation", "compilation", false},
    [MS_COUNTER_GARBAGE_COLLECTION] = {"garbage_collection", "garbage collection", false},
    [MS_COUNTER_FILE_READS] = {"file_reads", "reading files", false},
    [MS_COUNTER_DECODING] = {"decoding", "decoding", false},
    [MS_COUNTER_READ_WAITS] = {"read_waits", "waiting for rows", false},
    [MS_COUNTER_PACKED] = {"packed", "blocks packed", false},
    [MS_COUNTER_PACKING_SAVED] = {"packing_saved", "saved by packing", false},
};

ms_stats *ms_stats_create(void) {
    ms_stats *stats = malloc(sizeof *stats);
    if (!stats)
        return NULL;
    *stats = (ms_stats){.startup_seconds = MS_UNKNOWN,
                        .elapsed_seconds = MS_UNKNOWN,
                        .peak_bytes_per_second = MS_UNKNOWN,
                        .current_bytes = MS_UNKNOWN,
                        .peak_bytes = MS_UNKNOWN,
                        .budget_bytes = MS_UNKNOWN,
                        .demand_bytes = MS_UNKNOWN,
                        .contexts = 1};
    for (int counter = 0; counter < MS_COUNTERS; counter++)
        stats->counters[counter] = MS_UNKNOWN_COUNTER;
    return stats;
}

void ms_stats_destroy(ms_stats *stats) {
    if (stats)
        free(stats->operations);
    free(stats);
}

ms_operation_stats *ms_stats_find_operation(const ms_stats *stats, const char *name) {
    for (int64_t k = 0; k < stats->operation_count; k++)
        if (strcmp(stats->operations[k].name.text, name) == 0)
            return &stats->operations[k];
    return NULL;
}

ms_operation_stats *ms_stats_add_operation(ms_stats *stats) {
    const size_t count = (size_t)stats->operation_count;
    if ((count & (count + 1)) == 0) { /* the array has room for 0, 1, 3, 7... */
        ms_operation_stats *grown = realloc(stats->operations, (2 * count + 1) * sizeof *grown);
        if (!grown)
            return NULL;
        stats->operations = grown;
    }
    stats->operations[count] = (ms_operation_stats){
        .value = MS_UNKNOWN_COUNTER, .streamed_bytes = MS_UNKNOWN, .host_seconds = MS_UNKNOWN};
    return &stats->operations[stats->operation_count++];
}

ms_status ms_stats_read_operation(ms_stats *stats, ms_operation_stats **operation,
                                  ms_error *error) {
    if (stats->operation_count == MS_MOST_OPERATIONS)
        return ms_fail(error, MS_ERROR_FORMAT, "it is past the limit of %d operations",
                       MS_MOST_OPERATIONS);
    *operation = ms_stats_add_operation(stats);
    return *operation ? MS_OK : ms_fail_no_memory(error);
}

static int heavier_first(const void *first, const void *second) {
    const ms_operation_stats *a = first, *b = second;
    if (a->value.seconds != b->value.seconds)
        return a->value.seconds > b->value.seconds ? -1 : 1;
    if (a->value.bytes != b->value.bytes)
        return a->value.bytes > b->value.bytes ? -1 : 1;
    return strcmp(a->name.text, b->name.text);
}

void ms_stats_sort_operations(ms_stats *stats) {
    if (stats->operations)
        qsort(stats->operations, (size_t)stats->operation_count, sizeof *stats->operations,
              heavier_first);
}

void ms_name_append(ms_name *name, const char *text, size_t bytes) {
    size_t used = strlen(name->text);
    for (size_t at = 0; at < bytes;) {
        const size_t printable = ms_printable_length(text + at, bytes - at);
        const size_t length = printable ? printable : 1;
        if (used + length >= sizeof name->text)
            break;
        memcpy(name->text + used, printable ? text + at : "?", length);
        used += length;
        at += length;
    }
    name->text[used] = '\0';
}

void ms_name_set(ms_name *name, const char *text) {
    name->text[0] = '\0';
    if (text)
        ms_name_append(name, text, strlen(text));
}

int64_t ms_count_sum(int64_t a, int64_t b) {
    int64_t sum = 0;
    return a < 0 || b < 0 || __builtin_add_overflow(a, b, &sum) ? MS_UNKNOWN : sum;
}

double ms_seconds_sum(double a, double b) {
    return ms_known(a) && ms_known(b) ? a + b : MS_UNKNOWN;
}

ms_counter_value ms_counter_sum(ms_counter_value a, ms_counter_value b) {
    return (ms_counter_value){.count = ms_count_sum(a.count, b.count),
                              .bytes = ms_count_sum(a.bytes, b.bytes),
                              .seconds = ms_seconds_sum(a.seconds, b.seconds),
                              .estimated_seconds =
                                  ms_seconds_sum(a.estimated_seconds, b.estimated_seconds)};
}

ms_status ms_stats_describe(const ms_stats *stats, ms_stats_info *info, ms_error *error) {
    MS_REQUIRE(stats, error);
    MS_REQUIRE(info, error);
    const ms_stats_info ours = {.size = sizeof ours,
                                .producer = stats->producer.text,
                                .backend = stats->backend.text,
                                .device = stats->device.text,
                                .startup_seconds = stats->startup_seconds,
                                .elapsed_seconds = stats->elapsed_seconds,
                                .peak_bytes_per_second = stats->peak_bytes_per_second,
                                .current_bytes = stats->current_bytes,
                                .peak_bytes = stats->peak_bytes,
                                .budget_bytes = stats->budget_bytes,
                                .demand_bytes = stats->demand_bytes,
                                .operation_count = stats->operation_count,
                                .dumps_skipped = stats->dumps_skipped,
                                .contexts = stats->contexts};
    return ms_info_write(info, &ours, sizeof ours, error);
}

static ms_status write_entry(ms_stats_entry *entry, const char *name, ms_counter_value value,
                             double host_seconds, ms_error *error) {
    const ms_stats_entry ours = {.size = sizeof ours,
                                 .name = name,
                                 .count = value.count,
                                 .bytes = value.bytes,
                                 .seconds = value.seconds,
                                 .estimated_seconds = value.estimated_seconds,
                                 .host_seconds = host_seconds};
    return ms_info_write(entry, &ours, sizeof ours, error);
}

ms_status ms_stats_counter(const ms_stats *stats, ms_counter counter, ms_stats_entry *entry,
                           ms_error *error) {
    MS_REQUIRE(stats, error);
    MS_REQUIRE(entry, error);
    if ((unsigned)counter >= MS_COUNTERS)
        return ms_fail(error, MS_ERROR_ARGUMENT, "there is no counter %d", (int)counter);
    return write_entry(entry, ms_counters[counter].key, stats->counters[counter], MS_UNKNOWN,
                       error);
}

ms_status ms_stats_operation(const ms_stats *stats, int64_t index, ms_stats_entry *entry,
                             ms_error *error) {
    MS_REQUIRE(stats, error);
    MS_REQUIRE(entry, error);
    if (index < 0 || index >= stats->operation_count)
        return ms_fail(error, MS_ERROR_INDEX,
                       "operation %" PRId64 " is outside statistics of %" PRId64 " operations",
                       index, stats->operation_count);
    const ms_operation_stats *operation = &stats->operations[index];
    return write_entry(entry, operation->name.text, operation->value, operation->host_seconds,
                       error);
}
