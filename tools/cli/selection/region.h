/* Which rows and columns a selection takes from a given matrix. */
#pragma once

#include "cli/selection/indices.h"
#include "cli/selection/syntax.h"

extern const option selection_option_table[];

typedef struct {
    index_set rows, cols;
} region;

/* The caller frees what these make, even if they fail. */
ms_status term_resolve(const term *parsed, const axis *along, index_set *selected, ms_error *error);
ms_status region_resolve(const selection_terms *terms, const input *source,
                         const selection_options *options, region *selected, ms_error *error);
void region_free(region *selected);

region region_whole(int64_t rows, int64_t cols);

/* It borrows the region's lists. */
ms_selection region_selection(const region *selected);
