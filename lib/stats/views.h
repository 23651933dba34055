/* The views of statistics as text. */
#ifndef MS_STATS_VIEWS_H
#define MS_STATS_VIEWS_H

#include "stats/snapshot.h"
#include "stats/text.h"

/* One line: who ran on what, and for how long. */
void ms_view_heading(ms_text *text, const ms_stats *stats);

/* Device memory, the counters in use, and the `most_operations` heaviest operations. */
void ms_view_table(ms_text *text, const ms_stats *stats, int64_t most_operations);

#endif
