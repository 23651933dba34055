#include "bench/cases/graphs.h"

#include <string.h>

/* Returns the number of a vertex's neighbours, and writes them unless `columns` is NULL. */
typedef int32_t row_maker(const void *state, int32_t vertex, int32_t *columns);

static host_matrix assemble(int64_t vertices, row_maker *make_row, const void *state) {
    host_matrix graph = {.rows = vertices, .cols = vertices, .dtype = MS_F32};
    graph.offsets = host_array(vertices + 1, sizeof *graph.offsets);
    graph.offsets[0] = 0;
    for (int32_t vertex = 0; vertex < vertices; vertex++)
        graph.offsets[vertex + 1] = graph.offsets[vertex] + make_row(state, vertex, NULL);
    graph.nnz = graph.offsets[vertices];
    graph.columns = host_array(graph.nnz, sizeof *graph.columns);
#pragma omp parallel for schedule(guided)
    for (int32_t vertex = 0; vertex < (int32_t)vertices; vertex++)
        (void)make_row(state, vertex, graph.columns + graph.offsets[vertex]);
    graph.values = random_values(graph.nnz, MS_F32, 1, 128, 0);
    return graph;
}

static int32_t stencil_row(const void *state, int32_t vertex, int32_t *columns) {
    const int32_t side = *(const int32_t *)state;
    int32_t count = 0;
    for (int point = 0; point < 27; point++) {
        const int32_t x = vertex % side + point % 3 - 1,
                      y = vertex / side % side + point / 3 % 3 - 1,
                      z = vertex / side / side + point / 9 - 1;
        if (smaller(x, smaller(y, z)) < 0 || larger(x, larger(y, z)) >= side)
            continue;
        if (columns)
            columns[count] = (z * side + y) * side + x;
        count++;
    }
    return count;
}

host_matrix stencil_generate(int32_t side) {
    return assemble((int64_t)side * side * side, stencil_row, &side);
}

/* The pattern alone, by a counting sort. */
static host_matrix turn(const host_matrix *graph) {
    int32_t *offsets = host_array(graph->rows + 2, sizeof *offsets);
    int32_t *columns = host_array(graph->nnz, sizeof *columns);
    memset(offsets, 0, bytes_of(graph->rows + 2, MS_I32));
    for (int64_t k = 0; k < graph->nnz; k++)
        offsets[graph->columns[k] + 2]++;
    for (int64_t row = 0; row <= graph->rows; row++)
        offsets[row + 1] += offsets[row];
    for (int32_t row = 0; row < graph->rows; row++)
        for (int32_t k = graph->offsets[row]; k < graph->offsets[row + 1]; k++)
            columns[offsets[graph->columns[k] + 1]++] = row;
    return (host_matrix){.offsets = offsets, .columns = columns};
}

static int32_t merged_row(const void *state, int32_t vertex, int32_t *columns) {
    const host_matrix *pair = state;
    int32_t next[2] = {pair[0].offsets[vertex], pair[1].offsets[vertex]};
    for (int32_t count = 0;; count++) {
        int32_t heads[2];
        for (int k = 0; k < 2; k++)
            heads[k] = next[k] < pair[k].offsets[vertex + 1] ? pair[k].columns[next[k]] : INT32_MAX;
        const int32_t column = (int32_t)smaller(heads[0], heads[1]);
        if (column == INT32_MAX)
            return count;
        if (columns)
            columns[count] = column;
        for (int k = 0; k < 2; k++)
            next[k] += heads[k] == column;
    }
}

host_matrix graph_symmetrize(const host_matrix *directed) {
    host_matrix pair[2] = {*directed, turn(directed)};
    const host_matrix graph = assemble(directed->rows, merged_row, pair);
    host_matrix_free(&pair[1]);
    return graph;
}

bool coloring_is_proper(const host_matrix *graph, const int32_t *colors, int64_t count) {
    bool proper = true;
#pragma omp parallel for schedule(guided) reduction(&& : proper)
    for (int32_t row = 0; row < (int32_t)graph->rows; row++) {
        proper = proper && colors[row] >= 0 && colors[row] < count;
        for (int32_t k = graph->offsets[row]; k < graph->offsets[row + 1]; k++)
            proper =
                proper && (graph->columns[k] == row || colors[graph->columns[k]] != colors[row]);
    }
    return proper;
}
