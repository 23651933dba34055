#include "stats/views.h"

#include "base/sizes.h"

#include <string.h>

enum { LABEL_WIDTH = 24 };

void ms_view_heading(ms_page *text, const ms_stats *stats) {
    ms_page_add(text, "%s", *stats->producer.text ? stats->producer.text : "A job");
    if (*stats->device.text)
        ms_page_add(text, " on %s", stats->device.text);
    if (*stats->backend.text)
        ms_page_add(text, " (%s)", stats->backend.text);
    if (stats->contexts > 1)
        ms_page_add(text, ", summed over %s contexts", ms_show_count(stats->contexts).text);
    if (ms_known(stats->elapsed_seconds))
        ms_page_add(text, ", elapsed %s", ms_show_seconds(stats->elapsed_seconds).text);
    if (stats->startup_seconds > 0)
        ms_page_add(text, ", start-up %s", ms_show_seconds(stats->startup_seconds).text);
    ms_page_end_line(text);
}

static void add_cells(ms_page *text, const char *count, const char *bytes, const char *time,
                      const char *rate) {
    ms_page_add(text, " %11s %11s %10s %11s", count, bytes, time, rate);
    ms_page_end_line(text);
}

static void add_row(ms_page *text, int indent, const char *label, int width, ms_tally tally,
                    bool moves_bytes) {
    ms_page_add(text, "%*s", indent, "");
    ms_page_add_padded(text, label, width - indent);
    ms_figure time = ms_show_seconds(tally.seconds);
    if (tally.estimated_seconds > 0) {
        memmove(time.text + 1, time.text, sizeof time.text - 2);
        time.text[0] = '~';
    }
    const double rate = ms_tally_bytes_per_second(tally);
    add_cells(text, ms_show_count(tally.count).text, ms_show_bytes(tally.bytes).text, time.text,
              moves_bytes && rate > 0 ? ms_show_rate(rate).text : "");
}

static bool moves_bytes(ms_counter counter) {
    return counter <= MS_COUNTER_FROM_DEVICE || counter == MS_COUNTER_SOURCE_READS;
}

static void add_counters(ms_page *text, const ms_stats *stats, int width) {
    const ms_tally *counters = stats->counters;
    for (ms_counter counter = 0; (int)counter < MS_COUNTERS; counter++) {
        const bool in_use = counters[counter].count > 0 || counters[counter].seconds > 0;
        const bool says_nothing_new =
            counter == MS_COUNTER_COPIED && counters[MS_COUNTER_STREAMED].count <= 0;
        if (in_use && !says_nothing_new)
            add_row(text, ms_counters[counter].is_part ? 4 : 2, ms_counters[counter].label, width,
                    counters[counter], moves_bytes(counter));
    }
}

static void add_notes(ms_page *text, const ms_stats *stats) {
    const ms_tally *counters = stats->counters;
    if (stats->peak_bytes > 0)
        ms_page_add(text, "Device memory: %s now, %s at the peak, of a budget of %s\n",
                    ms_show_bytes(stats->current_bytes).text, ms_show_bytes(stats->peak_bytes).text,
                    ms_show_bytes(stats->budget_bytes).text);
    if (counters[MS_COUNTER_KERNELS].estimated_seconds > 0 ||
        counters[MS_COUNTER_TO_DEVICE].estimated_seconds > 0 ||
        counters[MS_COUNTER_FROM_DEVICE].estimated_seconds > 0)
        ms_page_add(text, "~ A sample was timed, and scaled by bytes. A trace times every call.\n");
}

void ms_view_table(ms_page *text, const ms_stats *stats, int64_t most_operations) {
    const int64_t shown = ms_min(stats->operation_count, most_operations);
    int width = LABEL_WIDTH;
    for (int64_t k = 0; k < shown; k++)
        width = (int)ms_max(width, 2 + (int64_t)strlen(stats->operations[k].name.text));
    ms_page_add_padded(text, "Counters", width);
    add_cells(text, "count", "bytes", "time", "rate");
    add_counters(text, stats, width);
    if (shown > 0)
        ms_page_add(text, "Heavy hitters\n");
    for (int64_t k = 0; k < shown; k++)
        add_row(text, 2, stats->operations[k].name.text, width, stats->operations[k].tally, true);
    if (shown < stats->operation_count)
        ms_page_add(text, "  and %s more\n", ms_show_count(stats->operation_count - shown).text);
    add_notes(text, stats);
}
