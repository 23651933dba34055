/* The views of statistics as text. */
#pragma once

#include "stats/report/text.h"
#include "stats/snapshot.h"

/* One line: who ran on what, and for how long. */
void ms_view_heading(ms_buffer *text, const ms_stats *stats);

/* Device memory, the counters in use, and the `most_operations` heaviest operations. */
void ms_view_table(ms_buffer *text, const ms_stats *stats, int64_t most_operations);

/* Bars for where the time went, and in words what stands out. */
void ms_view_report(ms_buffer *text, const ms_stats *stats);

void ms_view_comparison(ms_buffer *text, const ms_stats *before, const ms_stats *after);
