/* One pass over a matrix, to learn where its entries are. Those of dense rows are the nonzero
 * cells. */
#pragma once

#include "cli/input.h"

enum { MAP_LINES = 16, MAP_COLUMNS = 48 };

typedef struct {
    int64_t entries, shortest_row, longest_row;
    int lines, columns; /* of the map */
    int64_t map[MAP_LINES][MAP_COLUMNS];
} density_scan;

ms_status density_scan_run(const input *source, density_scan *found, ms_error *error);

void density_scan_print_map(const density_scan *found, bool unicode);
