/* Graphs as backends see them, and the jobs on them. */
#pragma once

#include "base/random.h"
#include "layout/view.h"

#include <matslice/color.h>

/* The pattern of a square CSR matrix, in one piece. Row v lists the neighbours of vertex v, and may
 * list v itself. */
typedef struct {
    int64_t vertices, entries;
    const void *offsets; /* from 0 */
    const void *columns;
    int offset_width, column_width;
} ms_graph;

MS_INLINE int64_t ms_graph_offset(const ms_graph *graph, int64_t vertex) {
    return ms_index_load(graph->offsets, graph->offset_width, vertex);
}

MS_INLINE int32_t ms_graph_column(const ms_graph *graph, int64_t entry) {
    return (int32_t)ms_index_load(graph->columns, graph->column_width, entry);
}

MS_INLINE ms_row ms_graph_row(const ms_graph *graph, int64_t vertex) {
    const int64_t begin = ms_graph_offset(graph, vertex);
    const ms_row row = {(const char *)graph->columns + begin * graph->column_width, NULL,
                        (int32_t)(ms_graph_offset(graph, vertex + 1) - begin), graph->column_width};
    return row;
}

MS_INLINE int32_t ms_graph_degree(const ms_graph *graph, int64_t vertex) {
    return ms_graph_row(graph, vertex).length;
}

/* For a graph whose rows are sorted: whether the entry (row, column) has no reverse edge. */
MS_INLINE bool ms_graph_is_one_way(const ms_graph *graph, int32_t row, int32_t column) {
    const ms_row symmetrize = ms_graph_row(graph, column);
    return ms_row_find(&symmetrize, row) < 0;
}

/* Class k has the degrees above 2^(k - 1), up to 2^k. Class 0 has 0 and 1. */
enum { MS_DEGREE_CLASSES = 32 };

typedef struct {
    /* The sum of ms_entry_imbalance. It is 0 if the pattern is symmetric, and under a random key
     * otherwise once in 2^64. That takes one pass in order, where a proof takes a search an
     * entry. */
    uint64_t imbalance;
    int64_t class_sizes[MS_DEGREE_CLASSES];
} ms_graph_stats;

/* A hash of the edge, which its two entries take with opposite signs. */
MS_INLINE uint64_t ms_entry_imbalance(int32_t row, int32_t column, uint64_t key) {
    const uint32_t low = (uint32_t)(row < column ? row : column);
    const uint32_t high = (uint32_t)(row < column ? column : row);
    const uint64_t hash = ms_hash64(((uint64_t)high << 32 | low) + key);
    return row < column ? hash : row > column ? -hash : 0;
}

/* The bits that every degree less one fits in. */
MS_INLINE int ms_graph_degree_bits(const ms_graph_stats *stats) {
    int bits = MS_DEGREE_CLASSES - 1;
    while (bits > 0 && stats->class_sizes[bits] == 0)
        bits--;
    return bits;
}

typedef enum {
    /* Fills in the statistics. */
    MS_GRAPH_STATS,
    /* The symmetric graph of one whose rows are sorted. Its own rows are in no order. The first
     * step writes the offsets, and the second takes them and writes the columns. */
    MS_GRAPH_SYMMETRIZE_OFFSETS,
    MS_GRAPH_SYMMETRIZE_COLUMNS,
    /* *counter = the entries off the diagonal whose ends have the same colour. */
    MS_GRAPH_COUNT_CONFLICTS,

    /* backend/coloring.h has the rules of these four, which need a symmetric graph. */
    MS_GRAPH_COLOR_IN_ORDER,
    MS_GRAPH_VERTEX_ROUND,
    MS_GRAPH_EDGE_ROUND,
    MS_GRAPH_EDGE_FINISH,

    /* *counter = the highest colour + 1. */
    MS_GRAPH_COUNT_COLORS,
    /* Sorts the vertices by colour, stably. */
    MS_GRAPH_GROUP,
} ms_graph_step;

/* A round looks at its items, which are vertices or entries, and counts into *counter those that
 * the next round needs. It lists them too, unless it rescans. */
typedef struct {
    ms_color_conflicts conflicts;
    bool first; /* so every array holds anything */
    int64_t count;
    const uint32_t *items; /* NULL stands for 0, 1, 2 and so on */
    uint32_t *next;        /* NULL if it rescans */
    /* Only for edges: */
    int32_t *sources;    /* the row of each entry */
    uint32_t *forbidden; /* for each vertex */
} ms_round;

typedef struct {
    uint64_t key;
    ms_graph_stats *result;
} ms_graph_stats_step;

typedef struct {
    int64_t *offsets;
    int32_t *columns;
    int32_t *added; /* scratch that both steps share: a count for each vertex */
} ms_symmetrize_step;

typedef struct {
    int64_t color_count;
    int32_t *rows;
    int64_t *offsets; /* color_count + 1 */
} ms_group_step;

typedef struct {
    ms_graph_step step;
    ms_graph graph;
    int32_t *colors;
    int64_t *counter;
    union {
        ms_graph_stats_step stats;
        ms_symmetrize_step symmetrize;
        ms_graph_stats known; /* COLOR_IN_ORDER */
        ms_round round;
        ms_group_step group;
    };
} ms_graph_job;
