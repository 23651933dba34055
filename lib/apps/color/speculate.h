/* The rounds of speculative colouring. */
#ifndef MS_APPS_COLOR_SPECULATE_H
#define MS_APPS_COLOR_SPECULATE_H

#include "matrix/call.h"

/* Fills in the colours of a symmetric graph. The options name an algorithm and a way to carry
 * conflicts. Waits after each round. */
ms_status ms_speculate(ms_call *call, const ms_graph *graph, const ms_color_options *options,
                       int32_t *colors, int64_t *rounds);

#endif
