/* Laying out text for people, with figures in units that suit them. */
#pragma once

#include "base/buffer.h"

#include <matslice/status.h>

/* Adds a label, and spaces to fill `width` characters. */
void ms_report_add_padded(ms_buffer *text, const char *label, int width);

/* Ends a line, without the spaces at its end. */
void ms_report_end_line(ms_buffer *text);

/* Adds a paragraph, broken to fit a terminal, as an item of a list. */
__attribute__((format(printf, 2, 3))) void ms_report_add_item(ms_buffer *text, const char *format,
                                                              ...);

/* Hands the text to the caller, who frees it. */
ms_status ms_report_finish(ms_buffer *text, char **result, ms_error *error);

/* Like ms_bytes_text, it lives to the end of the expression. An unknown figure shows as "-". */
typedef struct {
    char text[32];
} ms_figure;

ms_figure ms_show_count(int64_t count);          /* 1,234,567 */
ms_figure ms_show_bytes(int64_t bytes);          /* 1.5 GiB */
ms_figure ms_show_seconds(double seconds);       /* 85.1 us */
ms_figure ms_show_rate(double bytes_per_second); /* 52.9 GB/s */
ms_figure ms_show_percent(double share);         /* 81% */
ms_figure ms_show_factor(double factor);         /* 2.5, 14 */
