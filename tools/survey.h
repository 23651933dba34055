/* One pass over a matrix, to learn where its entries are. Those of dense rows are the nonzero
 * cells. */
#ifndef TOOLS_SURVEY_H
#define TOOLS_SURVEY_H

#include "input.h"

enum { MAP_LINES = 16, MAP_COLUMNS = 48 };

typedef struct {
    int64_t entries, shortest_row, longest_row;
    int lines, columns; /* of the map */
    int64_t map[MAP_LINES][MAP_COLUMNS];
} survey;

ms_status survey_take(const input *source, survey *found, ms_error *error);

void survey_print_map(const survey *found, bool unicode);

#endif
