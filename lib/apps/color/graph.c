#include "apps/color/graph.h"

#include "matrix/access/acquire.h"
#include "matrix/access/whole.h"
#include "ops/slice/slice.h"
#include "runtime/array_jobs.h"

#include "matrix/access/read_ahead.h"
#include <time.h>

/* About what a step reads and writes, for the statistics. */
static int64_t bytes_moved(const ms_graph_job *work) {
    const ms_graph *graph = &work->graph;
    const int64_t word = sizeof(int32_t), vertex_bytes = graph->vertices * word;
    const int64_t graph_bytes =
        graph->vertices * graph->offset_width + graph->entries * graph->column_width;
    switch (work->step) {
    case MS_GRAPH_VERTEX_ROUND: return 2 * graph_bytes / graph->vertices * work->round.count;
    case MS_GRAPH_EDGE_ROUND: return vertex_bytes + 6 * word * work->round.count;
    case MS_GRAPH_EDGE_FINISH:
    case MS_GRAPH_COUNT_COLORS:
    case MS_GRAPH_GROUP: return vertex_bytes;
    default: return graph_bytes;
    }
}

ms_status ms_graph_run(ms_call *call, const ms_graph_job *work) {
    const int64_t mark = ms_call_mark(call);
    ms_job job = {.kind = MS_JOB_GRAPH, .graph = *work};
    MS_TRY(ms_call_run(call, &job, bytes_moved(work)));
    ms_call_unwind(call, mark);
    return MS_OK;
}

static ms_status fetch(ms_call *call, void *to, const void *from, size_t bytes) {
    return ms_memory_copy_bytes(call->memory, to, from, (int64_t)bytes, MS_COPY_FROM_DEVICE,
                                call->error);
}

ms_status ms_graph_run_scalar(ms_call *call, const ms_graph_job *work, int64_t *counter) {
    const int64_t mark = ms_call_mark(call);
    ms_graph_job job = *work;
    MS_TRY(ms_scope_resident(&call->scope, 1, sizeof *counter, &job.counter, call->error));
    MS_TRY(ms_graph_run(call, &job));
    MS_TRY(fetch(call, counter, job.counter, sizeof *counter));
    ms_call_unwind(call, mark);
    return MS_OK;
}

static ms_graph graph_of_block(const ms_block *block) {
    const ms_block_view view = ms_block_device_view(block);
    return (ms_graph){block->shape.rows, block->shape.nnz,  view.offsets,
                      view.columns,      view.offset_width, view.column_width};
}

typedef struct {
    ms_admission admission;
    int64_t *offsets, entries;
    int32_t *columns;
} joining;

static ms_status add_pattern(ms_call *call, const ms_slot *slot, void *state) {
    joining *work = state;
    const int64_t mark = ms_call_mark(call);
    ms_block *block = NULL;
    MS_TRY(ms_block_acquire_whole(call, &work->admission, slot->block, &block));
    const ms_block_view view = ms_block_device_view(block);
    MS_TRY(ms_reindex(call,
                      &(ms_reindex_job){view.offsets, work->offsets + slot->first_row,
                                        view.offset_width, sizeof *work->offsets,
                                        block->shape.rows + 1, view.first_entry - work->entries}));
    MS_TRY(ms_reindex(call, &(ms_reindex_job){view.columns, work->columns + work->entries,
                                              view.column_width, sizeof *work->columns,
                                              block->shape.nnz, 0}));
    work->entries += block->shape.nnz;
    ms_call_unwind(call, mark);
    return MS_OK;
}

/* Block by block, so that their values need no room on the device. */
static ms_status join_patterns(ms_call *call, ms_matrix *matrix, ms_graph *graph) {
    joining work = {.admission = ms_admission_begin(call, matrix)};
    MS_TRY(ms_scope_resident(&call->scope, matrix->rows + 1, sizeof *work.offsets, &work.offsets,
                             call->error));
    MS_TRY(ms_scope_resident(&call->scope, ms_matrix_entries(matrix), sizeof *work.columns,
                             &work.columns, call->error));
    MS_TRY(ms_for_each_slot(call, matrix, NULL, &work.admission, add_pattern, &work));
    *graph = (ms_graph){matrix->rows, work.entries,         work.offsets,
                        work.columns, sizeof *work.offsets, sizeof *work.columns};
    return MS_OK;
}

/* Not if the block is in use across the bus, or if its values would take much of the budget. */
static bool serves_in_place(const ms_call *call, const ms_block *block) {
    if (ms_memory_is_shared(call->memory) || block->kind == MS_BLOCK_BORROWED_DEVICE)
        return true;
    if (block->pins > 0)
        return block->on_device;
    return ms_shape_bytes(&block->shape) <= ms_memory_available(call->memory, NULL) / 8;
}

ms_status ms_graph_of_matrix(ms_call *call, ms_matrix *matrix, ms_graph *graph) {
    if (!ms_matrix_is_stored_as(matrix, ms_job_reads(MS_JOB_GRAPH))) {
        const ms_query all = ms_query_all(matrix, matrix->dtype);
        MS_TRY(ms_slice_csr(call, &all, false, &matrix));
    }
    if (matrix->slot_count > 1 || !serves_in_place(call, matrix->slots[0].block))
        return join_patterns(call, matrix, graph);
    MS_TRY(ms_matrix_make_resident(call, matrix));
    *graph = graph_of_block(matrix->slots[0].block);
    return MS_OK;
}

/* No pattern can be built to pass for symmetric under a key that it cannot foresee. */
static uint64_t random_key(void) {
    struct timespec now;
    (void)clock_gettime(CLOCK_REALTIME, &now);
    return ms_hash64((uint64_t)now.tv_sec << 30 ^ (uint64_t)now.tv_nsec);
}

static ms_status compute_stats(ms_call *call, const ms_graph *graph, ms_graph_stats *stats) {
    ms_graph_job job = {.step = MS_GRAPH_STATS, .graph = *graph, .stats.key = random_key()};
    MS_TRY(ms_scope_resident(&call->scope, 1, sizeof *stats, &job.stats.result, call->error));
    MS_TRY(ms_graph_run(call, &job));
    return fetch(call, stats, job.stats.result, sizeof *stats);
}

static ms_status add_reverse_edges(ms_call *call, ms_graph *graph) {
    ms_scope *scope = &call->scope;
    ms_graph_job job = {.step = MS_GRAPH_SYMMETRIZE_OFFSETS, .graph = *graph};
    const int64_t vertices = graph->vertices;
    int64_t entries = 0;
    MS_TRY(ms_scope_resident(scope, vertices + 1, sizeof entries, &job.symmetrize.offsets,
                             call->error));
    MS_TRY(ms_scope_resident(scope, vertices, sizeof(int32_t), &job.symmetrize.added, call->error));
    MS_TRY(ms_graph_run(call, &job));
    MS_TRY(fetch(call, &entries, job.symmetrize.offsets + vertices, sizeof entries));
    MS_TRY(
        ms_scope_resident(scope, entries, sizeof(int32_t), &job.symmetrize.columns, call->error));
    job.step = MS_GRAPH_SYMMETRIZE_COLUMNS;
    *graph =
        (ms_graph){vertices,        entries,        job.symmetrize.offsets, job.symmetrize.columns,
                   sizeof(int64_t), sizeof(int32_t)};
    return ms_graph_run(call, &job);
}

ms_status ms_graph_make_symmetric(ms_call *call, ms_graph *graph, ms_graph_stats *stats) {
    MS_TRY(compute_stats(call, graph, stats));
    if (stats->imbalance == 0)
        return MS_OK;
    MS_TRY(add_reverse_edges(call, graph));
    return compute_stats(call, graph, stats);
}
