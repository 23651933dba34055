/* Two runs side by side. */
#include "stats/report/views.h"

#include <string.h>

enum { LABEL_WIDTH = 34 };

typedef enum { COUNT, BYTES, SECONDS } unit;

static ms_figure show(double figure, unit in) {
    if (in == SECONDS)
        return ms_show_seconds(figure);
    return in == BYTES ? ms_show_bytes((int64_t)figure) : ms_show_count((int64_t)figure);
}

static void add_row(ms_buffer *text, const char *label, const char *suffix, double before,
                    double after, unit in) {
    if (before <= 0 && after <= 0)
        return;
    ms_name name = {""};
    ms_name_set(&name, label);
    ms_name_append(&name, suffix, strlen(suffix));
    ms_report_add_padded(text, name.text, LABEL_WIDTH);
    ms_buffer_printf(text, " %12s %12s", show(before, in).text, show(after, in).text);
    const double ratio = ms_ratio(after, before);
    if (ratio >= 2)
        ms_buffer_printf(text, "  %s times as much", ms_show_factor(ratio).text);
    else if (ms_known(ratio) && ratio != 1)
        ms_buffer_printf(text, "  %+.0f%%", 100 * (ratio - 1));
    ms_report_end_line(text);
}

static void add_counters(ms_buffer *text, const char *label, ms_counter_value before,
                         ms_counter_value after) {
    add_row(text, label, ": count", (double)before.count, (double)after.count, COUNT);
    add_row(text, label, ": bytes", (double)before.bytes, (double)after.bytes, BYTES);
    add_row(text, label, ": time", before.seconds, after.seconds, SECONDS);
}

void ms_view_comparison(ms_buffer *text, const ms_stats *before, const ms_stats *after) {
    ms_buffer_printf(text, "Before: ");
    ms_view_heading(text, before);
    ms_buffer_printf(text, "After:  ");
    ms_view_heading(text, after);
    ms_buffer_printf(text, "\n%*s %12s %12s  change\n", LABEL_WIDTH, "", "before", "after");
    add_row(text, "elapsed", "", before->elapsed_seconds, after->elapsed_seconds, SECONDS);
    add_row(text, "start-up", "", before->startup_seconds, after->startup_seconds, SECONDS);
    add_row(text, "peak device memory", "", (double)before->peak_bytes, (double)after->peak_bytes,
            BYTES);
    add_row(text, "budget", "", (double)before->budget_bytes, (double)after->budget_bytes, BYTES);
    for (int counter = 0; counter < MS_COUNTERS; counter++)
        if (!ms_counters[counter].is_part)
            add_counters(text, ms_counters[counter].label, before->counters[counter],
                         after->counters[counter]);
    for (int64_t k = 0; k < before->operation_count; k++) {
        const ms_operation_stats *operation = &before->operations[k];
        const ms_operation_stats *later = ms_stats_find_operation(after, operation->name.text);
        add_counters(text, operation->name.text, operation->value,
                     later ? later->value : MS_UNKNOWN_COUNTER);
    }
    for (int64_t k = 0; k < after->operation_count; k++)
        if (!ms_stats_find_operation(before, after->operations[k].name.text))
            add_counters(text, after->operations[k].name.text, MS_UNKNOWN_COUNTER,
                         after->operations[k].value);
}
