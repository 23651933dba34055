#include "apps/color/speculate.h"

#include "apps/color/graph.h"

static ms_status take_words(ms_call *call, int64_t count, void *array) {
    return ms_scope_resident(&call->scope, count, sizeof(uint32_t), array, call->error);
}

static ms_status prepare_edges(ms_call *call, ms_graph_job *job) {
    const ms_graph *graph = &job->graph;
    if (graph->entries > UINT32_MAX)
        return ms_fail(
            call->error, MS_ERROR_SHAPE,
            "the edge algorithm takes fewer than 2^32 entries, and the graph has %" PRId64
            ": use another",
            graph->entries);
    job->step = MS_GRAPH_EDGE_ROUND;
    job->round.count = graph->entries;
    MS_TRY(take_words(call, graph->entries, &job->round.sources));
    return take_words(call, graph->vertices, &job->round.forbidden);
}

ms_status ms_speculate(ms_call *call, const ms_graph *graph, const ms_color_options *options,
                       int32_t *colors, int64_t *rounds) {
    const bool by_edge = options->algorithm == MS_COLOR_EDGE;
    const bool listed = options->conflicts != MS_CONFLICTS_RESCAN;
    ms_graph_job job = {
        .step = MS_GRAPH_VERTEX_ROUND,
        .graph = *graph,
        .colors = colors,
        .round = {.conflicts = options->conflicts, .first = true, .count = graph->vertices}};
    if (by_edge)
        MS_TRY(prepare_edges(call, &job));

    /* The two lists take turns. They only shrink, so each is as long as its first use needs. */
    uint32_t *lists[2] = {NULL, NULL};
    int64_t left = by_edge ? graph->entries / 2 : graph->vertices;
    *rounds = 0;
    do {
        uint32_t **next = &lists[*rounds % 2];
        if (listed && !*next)
            MS_TRY(take_words(call, left, next));
        job.round.next = *next;
        MS_TRY(ms_graph_run_scalar(call, &job, &left));
        job.round.first = false;
        job.round.items = *next;
        job.round.count = listed ? left : job.round.count;
        ++*rounds;
    } while (left > 0);
    job.step = MS_GRAPH_EDGE_FINISH;
    return by_edge ? ms_graph_run(call, &job) : MS_OK;
}
