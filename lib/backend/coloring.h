/* The rules of the three ways to colour, which all backends share. While a job runs, `colors` holds
 * a negative number for a vertex that has no colour yet.
 *
 * In order: vertices are sorted by precedence, and each takes the lowest colour that no earlier
 * neighbour has. Many do so at once, and one that meets an earlier neighbour without a colour waits
 * for it. The result is that of the serial greedy algorithm.
 *
 * By vertex: each vertex without a colour takes the lowest that it sees on no neighbour. Of two
 * neighbours that took the same, the later gives it up.
 *
 * By edge: each vertex without a colour proposes the lowest that is not forbidden to it. Then the
 * edges resolve conflicts, and then they forbid settled colours to the other end. No thread walks a
 * row, so hubs cost nothing extra.
 *
 * In a round the earliest vertex that tries a colour keeps it, so the rounds come to an end. */
#pragma once

#include "backend/graph.h"

/* Threads read colours that others are writing. Nothing else hangs on them, so no order is
 * needed. */
MS_INLINE int32_t ms_color_load(const int32_t *color) {
#ifdef __CUDA_ARCH__
    int32_t value;
    asm volatile("ld.relaxed.gpu.global.s32 %0, [%1];" : "=r"(value) : "l"(color));
    return value;
#else
    return __atomic_load_n(color, __ATOMIC_RELAXED);
#endif
}

MS_INLINE void ms_color_store(int32_t *color, int32_t value) {
#ifdef __CUDA_ARCH__
    asm volatile("st.relaxed.gpu.global.s32 [%0], %1;" ::"l"(color), "r"(value) : "memory");
#else
    __atomic_store_n(color, value, __ATOMIC_RELAXED);
#endif
}

/* The larger degree goes first. Among equals, the numbers are compared from their lowest bit up:
 * evens before odds, and so on within each. Their plain order would make every vertex of a path or
 * a mesh wait for the one before. This one sets vertices that lie 2^k times an odd number apart on
 * opposite sides of bit k. So if a stencil's offsets have t different k, no chain of waiting
 * vertices is longer than 2^t, and they need no more colours than that. */
MS_INLINE bool ms_precedes(int32_t a, int32_t a_degree, int32_t b, int32_t b_degree) {
    const uint32_t differing = (uint32_t)(a ^ b), lowest = differing & -differing;
    return a_degree != b_degree ? a_degree > b_degree : ((uint32_t)b & lowest) != 0;
}

MS_INLINE bool ms_graph_precedes(const ms_graph *graph, int32_t a, int32_t b) {
    return ms_precedes(a, ms_graph_degree(graph, a), b, ms_graph_degree(graph, b));
}

/* Of `count` vertices of one degree, the one that `place` others precede. */
MS_INLINE int32_t ms_vertex_in_place(uint32_t place, uint32_t count) {
    uint32_t vertex = 0;
    for (uint32_t bit = 1; place > 0; bit *= 2) {
        const uint32_t evens = (count + 1) / 2;
        const bool odd = place >= evens;
        vertex |= odd ? bit : 0;
        place -= odd ? evens : 0;
        count = odd ? count - evens : evens;
    }
    return (int32_t)vertex;
}

/* By vertex: marks a colour that was taken in this round, and is not yet checked. A colour this
 * high would take 2^59 entries. */
enum { MS_FRESH = 1 << 30 };

/* Whether a vertex that took `color` must give it up to a neighbour. */
MS_INLINE bool ms_vertex_loses(const ms_graph_job *job, int32_t vertex, int32_t color,
                               int32_t neighbor) {
    return (ms_color_load(job->colors + neighbor) & ~MS_FRESH) == color &&
           ms_graph_precedes(&job->graph, neighbor, vertex);
}

/* By edge: a vertex's forbidden bits stand for one window of colours, and `colors` holds the
 * complement of that window's number until it has a colour. */
enum { MS_WINDOW_COLORS = 32 };

/* A vertex whose window is full moves to the next, and proposes once the edges have filled that in.
 * At the finish there are no edges left to do so. */
MS_INLINE void ms_edge_propose(const ms_graph_job *job, int64_t vertex) {
    if (job->colors[vertex] >= 0)
        return;
    const int32_t window = ~job->colors[vertex];
    int32_t taken = 0;
    for (uint32_t bits = job->round.forbidden[vertex]; bits & 1; bits >>= 1)
        taken++;
    if (taken < MS_WINDOW_COLORS || job->step == MS_GRAPH_EDGE_FINISH) {
        job->colors[vertex] = window * MS_WINDOW_COLORS + taken;
    } else {
        job->colors[vertex] = ~(window + 1);
        job->round.forbidden[vertex] = 0;
    }
}

/* Of an edge's two entries, the one above the diagonal stands for it. */
MS_INLINE void ms_edge_resolve(const ms_graph_job *job, int64_t entry) {
    const int32_t a = job->round.sources[entry], b = ms_graph_column(&job->graph, entry);
    const int32_t color = a < b ? ms_color_load(job->colors + a) : -1;
    if (color >= 0 && color == ms_color_load(job->colors + b))
        ms_color_store(job->colors + (ms_graph_precedes(&job->graph, a, b) ? b : a),
                       ~(color / MS_WINDOW_COLORS));
}

/* Returns whether a later round needs the edge. */
MS_INLINE bool ms_edge_forbid(const ms_graph_job *job, int64_t entry) {
    const int32_t a = job->round.sources[entry], b = ms_graph_column(&job->graph, entry);
    if (a >= b)
        return false;
    const int32_t a_color = job->colors[a], b_color = job->colors[b];
    if ((a_color < 0) == (b_color < 0))
        return a_color < 0;
    const int32_t color = a_color < 0 ? b_color : a_color;
    const int32_t window = ~(a_color < 0 ? a_color : b_color);
    if (color / MS_WINDOW_COLORS == window) {
        uint32_t *forbidden = job->round.forbidden + (a_color < 0 ? a : b);
        const uint32_t bit = 1U << color % MS_WINDOW_COLORS;
#ifdef __CUDA_ARCH__
        atomicOr(forbidden, bit);
#else
        __atomic_fetch_or(forbidden, bit, __ATOMIC_RELAXED);
#endif
    }
    return color / MS_WINDOW_COLORS > window;
}

MS_INLINE uint32_t ms_round_item(const ms_round *round, int64_t k) {
    return round->items ? round->items[k] : (uint32_t)k;
}

/* The last step of a round, for one item. Returns whether the next round needs it. */
MS_INLINE bool ms_round_carries(const ms_graph_job *job, uint32_t item) {
    return job->step == MS_GRAPH_EDGE_ROUND ? ms_edge_forbid(job, item) : job->colors[item] < 0;
}
