/* Our own dump format, which docs/statistics.md specifies. */
#pragma once

#include "stats/snapshot.h"

#define MS_DUMP_FORMAT "matslice-stats"

/* Goes up when a key is removed or changes its meaning, but not when one is added. */
enum { MS_DUMP_VERSION = 1 };

/* The caller frees the text. */
ms_status ms_dump_render(const ms_stats *stats, char **text, ms_error *error);

/* Fills in a snapshot in which all is unknown, from a dump that begins at `text`. */
ms_status ms_dump_parse(const char *text, ms_stats *stats, ms_error *error);

/* The same from a log of SystemML's or SystemDS's. Fails if it has no statistics. */
ms_status ms_systemds_parse(const char *text, ms_stats *stats, ms_error *error);
