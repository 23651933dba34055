/* The three ways to colour, in threads. backend/coloring.h has their rules. */
#include "base/sort.h"
#include "cpu/graph.h"

#include <sched.h>
#include <stdlib.h>

/* A row is read once for each window of this many colours. */
enum { WINDOW_COLORS = 4096 };

/* A thread carries this many items at a time, which wait on its stack for their place. */
enum { TILE_ITEMS = 4096 };

/* The order of precedence jumps about in memory, so rows are fetched this many places early. */
enum { LOOKAHEAD = 4 };

/* The colour of a neighbour that `vertex` has to avoid, or a negative number. */
typedef int32_t color_reader(const ms_graph_job *job, int32_t vertex, int32_t degree,
                             int32_t neighbor);

static inline __attribute__((always_inline)) int32_t
lowest_free_color(const ms_graph_job *job, int32_t vertex, color_reader *color_of) {
    const ms_row row = ms_graph_row(&job->graph, vertex);
    for (int32_t lowest = 0;; lowest += WINDOW_COLORS) {
        const uint32_t span = (uint32_t)ms_min((int64_t)row.length + 1 - lowest, WINDOW_COLORS);
        bool taken[WINDOW_COLORS + 1]; /* the last stands for all colours outside the window */
        memset(taken, 0, span);
        for (int32_t k = 0; k < row.length; k++) {
            const int32_t color = color_of(job, vertex, row.length, ms_row_column(&row, k));
            taken[ms_min((uint32_t)color - (uint32_t)lowest, WINDOW_COLORS)] = true;
        }
        const bool *vacant = memchr(taken, false, span);
        if (vacant)
            return lowest + (int32_t)(vacant - taken);
    }
}

static int32_t await_color(const ms_graph_job *job, int32_t vertex, int32_t degree,
                           int32_t neighbor) {
    int32_t color = ms_color_load(job->colors + neighbor);
    if (ms_precedes(neighbor, ~color, vertex, degree) & (color < 0))
        while ((color = ms_color_load(job->colors + neighbor)) < 0)
            (void)sched_yield();
    return color;
}

/* Threads take runs of the order by turns, so the earliest vertex in progress waits for none. */
static void color_sorted(const ms_graph_job *job, const ms_key_value *order) {
    const ms_graph *graph = &job->graph;
#pragma omp parallel for schedule(monotonic                                                        \
                                  : dynamic, MS_ROWS_PER_RUN) if (ms_graph_is_large(graph))
    for (int64_t place = 0; place < graph->vertices; place++) {
        if (place + 2 * (int64_t)LOOKAHEAD < graph->vertices) {
            const int64_t soon = (int64_t)order[place + LOOKAHEAD].item,
                          later = (int64_t)order[place + 2 * (int64_t)LOOKAHEAD].item;
            __builtin_prefetch((const char *)graph->offsets + later * graph->offset_width);
            __builtin_prefetch(ms_graph_row(graph, soon).columns);
        }
        const int32_t vertex = (int32_t)order[place].item;
        ms_color_store(job->colors + vertex, lowest_free_color(job, vertex, await_color));
    }
}

bool ms_cpu_color_in_order(const ms_graph_job *job) {
    const int64_t count = job->graph.vertices;
    ms_key_value *order = malloc(2 * (size_t)count * sizeof *order);
    if (!order)
        return false;
#pragma omp parallel if (ms_graph_is_large(&job->graph))
    {
#pragma omp for
        for (int64_t vertex = 0; vertex < count; vertex++)
            job->colors[vertex] = ~ms_graph_degree(&job->graph, vertex);
#pragma omp for
        for (int64_t place = 0; place < count; place++) {
            const int32_t vertex = ms_vertex_in_place((uint32_t)place, (uint32_t)count);
            order[place] =
                (ms_key_value){(int64_t)job->colors[vertex] - INT32_MIN, (uint64_t)vertex};
        }
    }
    ms_sort(order, order + count, count);
    color_sorted(job, order);
    free(order);
    return true;
}

/* Writes the items of one tile that the next round needs to `carried`. Returns how many. */
static int64_t compact(const ms_graph_job *job, int64_t first, uint32_t *carried) {
    int64_t count = 0;
    for (int64_t k = first; k < ms_min(first + TILE_ITEMS, job->round.count); k++) {
        carried[count] = ms_round_item(&job->round, k);
        count += ms_round_carries(job, carried[count]);
    }
    return count;
}

static void carry_through_counter(const ms_graph_job *job) {
    const ms_round *round = &job->round;
    *job->counter = 0;
#pragma omp parallel for schedule(dynamic) if (round->count > MS_PARALLEL_VALUES)
    for (int64_t first = 0; first < round->count; first += TILE_ITEMS) {
        uint32_t carried[TILE_ITEMS];
        const int64_t count = compact(job, first, carried);
        const int64_t start = __atomic_fetch_add(job->counter, count, __ATOMIC_RELAXED);
        if (round->next)
            memcpy(round->next + start, carried, (size_t)count * sizeof *carried);
    }
}

/* One scan: each tile is sifted on its own, and then starts where the one before it ended. */
static void carry_through_scan(const ms_graph_job *job) {
    const ms_round *round = &job->round;
    *job->counter = 0;
#pragma omp parallel for ordered schedule(dynamic) if (round->count > MS_PARALLEL_VALUES)
    for (int64_t first = 0; first < round->count; first += TILE_ITEMS) {
        uint32_t carried[TILE_ITEMS], *start = NULL;
        const int64_t count = compact(job, first, carried);
#pragma omp ordered
        {
            start = round->next + *job->counter;
            *job->counter += count;
        }
        memcpy(start, carried, (size_t)count * sizeof *carried);
    }
}

static void carry(const ms_graph_job *job) {
    if (job->round.conflicts == MS_CONFLICTS_PREFIX_SUM)
        carry_through_scan(job);
    else
        carry_through_counter(job);
}

static int32_t peek_color(const ms_graph_job *job, int32_t vertex, int32_t degree,
                          int32_t neighbor) {
    (void)vertex, (void)degree;
    return ms_color_load(job->colors + neighbor) & ~MS_FRESH;
}

static void take_color(const ms_graph_job *job, int32_t vertex) {
    if (ms_color_load(job->colors + vertex) < 0)
        ms_color_store(job->colors + vertex, lowest_free_color(job, vertex, peek_color) | MS_FRESH);
}

static void check_color(const ms_graph_job *job, int32_t vertex) {
    const int32_t state = ms_color_load(job->colors + vertex), color = state & ~MS_FRESH;
    if (state < MS_FRESH)
        return;
    const ms_row row = ms_graph_row(&job->graph, vertex);
    bool loses = false;
    for (int32_t k = 0; k < row.length && !loses; k++)
        loses = ms_vertex_loses(job, vertex, color, ms_row_column(&row, k));
    ms_color_store(job->colors + vertex, loses ? -1 : color);
}

static void clear_colors(const ms_graph_job *job) {
    memset(job->colors, 0xff, (size_t)job->graph.vertices * sizeof *job->colors);
}

void ms_cpu_vertex_round(const ms_graph_job *job) {
    const ms_round *round = &job->round;
    if (round->first)
        clear_colors(job);
#pragma omp parallel if (round->count > MS_ROWS_PER_RUN && ms_graph_is_large(&job->graph))
    {
#pragma omp for schedule(dynamic, MS_ROWS_PER_RUN)
        for (int64_t k = 0; k < round->count; k++)
            take_color(job, (int32_t)ms_round_item(round, k));
#pragma omp for schedule(dynamic, MS_ROWS_PER_RUN)
        for (int64_t k = 0; k < round->count; k++)
            check_color(job, (int32_t)ms_round_item(round, k));
    }
    carry(job);
}

static void begin_edges(const ms_graph_job *job) {
    const ms_graph *graph = &job->graph;
    clear_colors(job);
#pragma omp parallel for schedule(dynamic, MS_ROWS_PER_RUN) if (ms_graph_is_large(graph))
    for (int32_t vertex = 0; vertex < (int32_t)graph->vertices; vertex++) {
        job->round.forbidden[vertex] = 0;
        for (int64_t k = ms_graph_offset(graph, vertex); k < ms_graph_offset(graph, vertex + 1);
             k++)
            job->round.sources[k] = vertex;
    }
}

void ms_cpu_edge_propose(const ms_graph_job *job) {
#pragma omp parallel for if (job->graph.vertices > MS_PARALLEL_VALUES)
    for (int64_t vertex = 0; vertex < job->graph.vertices; vertex++)
        ms_edge_propose(job, vertex);
}

void ms_cpu_edge_round(const ms_graph_job *job) {
    const ms_round *round = &job->round;
    if (round->first)
        begin_edges(job);
    ms_cpu_edge_propose(job);
#pragma omp parallel for if (round->count > MS_PARALLEL_VALUES)
    for (int64_t k = 0; k < round->count; k++)
        ms_edge_resolve(job, ms_round_item(round, k));
    carry(job);
}
