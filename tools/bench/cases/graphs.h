/* Graphs on the host, as matrices of f32. */
#pragma once

#include "bench/cases/data.h"

/* The 27-point stencil on a cube, with its diagonal. */
host_matrix stencil_generate(int32_t side);

/* The pattern of a square matrix together with that of its transpose. */
host_matrix graph_symmetrize(const host_matrix *directed);

/* Whether every colour is below `count`, and no entry off the diagonal joins two alike. */
bool coloring_is_proper(const host_matrix *graph, const int32_t *colors, int64_t count);
