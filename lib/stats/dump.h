/* Our own dump format, which docs/statistics.md specifies. */
#ifndef MS_STATS_DUMP_H
#define MS_STATS_DUMP_H

#include "stats/snapshot.h"

#define MS_DUMP_FORMAT "matslice-stats"

/* Goes up when a key is removed or changes its meaning, but not when one is added. */
enum { MS_DUMP_VERSION = 1 };

/* The caller frees the text. */
ms_status ms_dump_render(const ms_stats *stats, char **text, ms_error *error);

#endif
