/* The rounds of speculative colouring. */
#pragma once

#include "runtime/call.h"

/* Fills in the colours of a symmetric graph. The options name an algorithm and a way to carry
 * conflicts. Waits after each round. */
ms_status ms_speculate(ms_call *call, const ms_graph *graph, const ms_color_options *options,
                       int32_t *colors, int64_t *rounds);
