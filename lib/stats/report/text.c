#include "stats/report/text.h"

#include "base/error.h"
#include "base/sizes.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ITEM_WIDTH = 76 };

void ms_report_add_padded(ms_buffer *text, const char *label, int width) {
    for (const char *at = label; *at; at++)
        width -= (*at & 0xC0) != 0x80; /* the other bytes continue a character */
    ms_buffer_printf(text, "%s%*s", label, width > 0 ? width : 0, "");
}

void ms_report_end_line(ms_buffer *text) {
    while (text->bytes > 0 && text->data[text->bytes - 1] == ' ')
        text->bytes--;
    ms_buffer_printf(text, "\n");
}

void ms_report_add_item(ms_buffer *text, const char *format, ...) {
    char paragraph[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(paragraph, sizeof paragraph, format, arguments);
    va_end(arguments);
    for (const char *line = paragraph; *line;) {
        size_t length = strlen(line);
        if (length > ITEM_WIDTH) {
            const char *space = memrchr(line, ' ', ITEM_WIDTH + 1);
            length = space ? (size_t)(space - line) : strcspn(line, " ");
        }
        ms_buffer_printf(text, "  %c %.*s\n", line == paragraph ? '-' : ' ', (int)length, line);
        line += length + strspn(line + length, " ");
    }
}

ms_status ms_report_finish(ms_buffer *text, char **result, ms_error *error) {
    if (text->failed) {
        free(text->data);
        return ms_fail_no_memory(error);
    }
    *result = text->data;
    return MS_OK;
}

static const ms_figure unknown = {"-"};

__attribute__((format(printf, 1, 2))) static ms_figure figure(const char *format, ...) {
    ms_figure result;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

ms_figure ms_show_count(int64_t count) {
    if (count < 0)
        return unknown;
    int64_t group = 1;
    while (count / group >= 1000)
        group *= 1000;
    ms_figure result = figure("%d", (int)(count / group));
    while ((group /= 1000) > 0)
        result = figure("%s,%03d", result.text, (int)(count / group % 1000));
    return result;
}

ms_figure ms_show_bytes(int64_t bytes) {
    return bytes < 0 ? unknown : figure("%s", ms_bytes(bytes).text);
}

/* Three digits or more, in the first of four units, each 1,000 of the last, that suits. */
static ms_figure in_units(double amount, const char *const units[4]) {
    int unit = 0;
    for (; unit < 3 && amount >= 999.5; unit++)
        amount /= 1000;
    return figure("%.*f %s", amount < 9.995 ? 2 : amount < 99.95, amount, units[unit]);
}

ms_figure ms_show_seconds(double seconds) {
    static const char *const units[] = {"ns", "us", "ms", "s"};
    return seconds < 0 ? unknown : seconds == 0 ? figure("0 s") : in_units(1e9 * seconds, units);
}

ms_figure ms_show_rate(double bytes_per_second) {
    static const char *const units[] = {"kB/s", "MB/s", "GB/s", "TB/s"};
    return bytes_per_second < 0 ? unknown : in_units(1e-3 * bytes_per_second, units);
}

ms_figure ms_show_percent(double share) {
    if (share < 0)
        return unknown;
    return share > 0 && share < 0.01 ? figure("<1%%") : figure("%.0f%%", 100 * share);
}

ms_figure ms_show_factor(double factor) {
    return factor < 0 ? unknown : figure("%.*f", factor < 9.95, factor);
}
