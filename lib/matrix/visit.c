#include "matrix/visit.h"

#include "matrix/reach.h"
#include "matrix/stage.h"

/* Some of the picked rows, and the blocks that hold them. */
typedef struct {
    ms_pick rows;
    int64_t first;
    ms_tally tally;
    ms_block_view *blocks; /* those reached, with room for the two of a stage */
    int64_t block_count;
    double entries, tallied_rows, remote_bytes;
    bool staged;
} window;

typedef struct {
    ms_call *call;
    ms_matrix *matrix;
    ms_admission admission;
    ms_visitor *visitor;
    void *state;
    bool in_pieces;
} visit;

static ms_status reach_blocks(visit *tour, window *now) {
    for (int64_t k = 0; k < now->tally.slot_count; k++) {
        const ms_slot *slot = &tour->matrix->slots[now->tally.first_slot + k];
        const ms_block_shape *shape = &slot->block->shape;
        const int64_t rows = now->tally.rows[k];
        bool reached = false;
        if (rows == 0)
            continue;
        MS_TRY(ms_block_reach(tour->call, &tour->admission, slot->block, rows, &reached));
        const double share = (double)rows / (double)shape->rows;
        now->entries += share * (double)shape->nnz;
        now->tallied_rows += (double)rows;
        if (!reached) {
            now->tally.rows[k] = MS_STAGED;
            now->staged = true;
            continue;
        }
        now->blocks[now->block_count++] = ms_view_at(slot->block, slot->first_row);
        if (ms_block_is_remote(slot->block))
            now->remote_bytes += share * (double)ms_shape_bytes(shape);
    }
    return MS_OK;
}

/* On the CPU a job holds up its caller, so one that can be interrupted gets a part in pieces. What
 * a row costs is up to the visitor: the pieces start small, and grow while they are quick. */
static ms_status deliver_pieces(visit *tour, ms_part *part) {
    enum { FIRST_PIECE_CELLS = 1 << 24 };
    const ms_axis all = part->rows;
    int64_t rows = ms_divide_up(FIRST_PIECE_CELLS, tour->matrix->cols + 1);
    for (int64_t done = 0; done < all.count; done += part->rows.count) {
        const double began_seconds = rows < all.count ? ms_now_seconds() : 0;
        part->rows = ms_axis_part(&all, done, ms_min(rows, all.count - done));
        MS_TRY(ms_call_check_interrupt(tour->call));
        MS_TRY(tour->visitor(tour->call, part, tour->state));
        part->first += part->rows.count;
        if (rows < all.count && ms_now_seconds() - began_seconds < MS_INTERRUPT_SECONDS)
            rows *= 4;
    }
    return MS_OK;
}

static ms_status deliver(visit *tour, const window *now, int64_t first, const ms_axis *rows,
                         int64_t block_count) {
    ms_call *call = tour->call;
    ms_part part;
    part.first = now->first + first;
    part.rows = *rows;
    MS_TRY(ms_view_assemble(call, tour->matrix, now->blocks, block_count, &part.view));
    part.view.mean_row_entries = (float)(now->entries / (now->tallied_rows + 1e-9));
    part.view.over_bus = now->remote_bytes > 0;
    if (part.view.over_bus && !call->next_step)
        ms_recorder_event(call->memory->recorder, ms_span_on_host(), MS_EVENT_STREAMED,
                          (int64_t)(now->remote_bytes * (double)rows->count / now->tallied_rows));
    return tour->in_pieces ? deliver_pieces(tour, &part) : tour->visitor(call, &part, tour->state);
}

static ms_status deliver_staged(visit *tour, window *now) {
    ms_call *call = tour->call;
    if (call->next_step)
        return ms_fail(
            call->error, MS_ERROR_MEMORY,
            "a plan needs this matrix on the device, but it takes %s and the budget is %s",
            ms_bytes(tour->matrix->bytes).text, ms_bytes(call->memory->budget_bytes).text);
    MS_TRY(ms_pick_fetch(call, &now->rows));
    const int64_t mark = ms_call_mark(call);
    for (int64_t first = 0; first < now->rows.count;) {
        const ms_axis rest = ms_axis_part(&now->rows.host, first, now->rows.count - first);
        ms_stage stage;
        MS_TRY(ms_stage_rows(call, tour->matrix, &now->tally, &rest, &stage));
        int64_t next_row = tour->matrix->rows;
        for (int k = 0; k < stage.block_count; k++) {
            now->blocks[now->block_count + k] = ms_view_at(stage.blocks[k], next_row);
            next_row += stage.blocks[k]->shape.rows;
        }
        MS_TRY(deliver(tour, now, first, &stage.rows.device, now->block_count + stage.block_count));
        first += stage.rows.count;
        ms_call_unwind(call, mark);
    }
    return MS_OK;
}

static ms_status visit_window(visit *tour, const ms_pick *rows, int64_t first) {
    ms_call *call = tour->call;
    ms_block_view few[MS_NEAR_BLOCKS + 2];
    window now = {.rows = *rows, .first = first, .blocks = few};
    MS_TRY(ms_tally_rows(call, tour->matrix, &now.rows, &now.tally));
    if (now.tally.slot_count > MS_NEAR_BLOCKS)
        MS_TRY(ms_scope_host(&call->scope, now.tally.slot_count + 2, sizeof *now.blocks,
                             &now.blocks, call->error));
    MS_TRY(reach_blocks(tour, &now));
    if (now.staged)
        return deliver_staged(tour, &now);
    MS_TRY(ms_pick_upload(call, &now.rows));
    return deliver(tour, &now, 0, &now.rows.device, now.block_count);
}

ms_status ms_visit(ms_call *call, ms_matrix *matrix, const ms_pick *rows, ms_stride stride,
                   ms_visitor *visitor, void *state) {
    const bool may_cut = stride == MS_FEW_BLOCKS_AT_ONCE && !call->next_step;
    const bool cut = may_cut && ms_pick_is_range(rows);
    visit tour = {call,
                  matrix,
                  ms_admission_begin(call, matrix),
                  visitor,
                  state,
                  may_cut && ms_memory_is_shared(call->memory) &&
                      call->memory->device->interrupt.interrupted};
    const int64_t mark = ms_call_mark(call);
    for (int64_t first = 0; first < rows->count;) {
        ms_pick next = ms_pick_part(rows, first, rows->count - first);
        if (cut)
            next = ms_pick_part(&next, 0, ms_range_within(matrix, &next.host, MS_NEAR_BLOCKS));
        MS_TRY(visit_window(&tour, &next, first));
        first += next.count;
        ms_call_unwind(call, mark);
    }
    return MS_OK;
}
