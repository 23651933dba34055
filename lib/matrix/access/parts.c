#include "matrix/access/parts.h"

#include "matrix/access/read_ahead.h"
#include "matrix/access/stage.h"
#include "matrix/unpack.h"
#include "memory/host.h"
#include "memory/residency.h"

/* Some jobs need scratch for each row, which this bounds. */
enum { MOST_PART_ROWS = 1 << 24 };

enum { EXTRA_BLOCKS = MS_LAYOUTS + 1 };

/* Some of the selected rows, and the blocks that hold them. */
typedef struct {
    ms_resolved_selector rows;
    int64_t first;
    ms_rows_per_block per_block;
    ms_block_view *blocks; /* those acquired, with room for those of a stage and an unpacked one */
    int64_t block_count;
    double entries, counted_rows, remote_bytes;
    bool staged;
    int64_t needed_bytes;   /* of the host budget, for scratch and a result that is still to come */
    int64_t pinnable_bytes; /* of cached blocks, beside those */
    int64_t counted_after;  /* so many blocks had been read ahead by then; -1 until that matters */
} window;

typedef struct {
    ms_call *call;
    ms_matrix *matrix;
    ms_layout_set readable;
    ms_admission admission;
    ms_part_callback *callback;
    void *state;
    bool in_pieces;
    bool makes_csr; /* so each part costs a wait, and becomes a block of the result */
    ms_read_ahead ahead;
    bool reads_across; /* from one window into the next */
} iteration;

/* Cached blocks may fill the host budget, and could not make room once they are pinned. The rows of
 * those that are left over are read from their source again. */
static bool may_pin(const iteration *loop, window *now, const ms_block *block) {
    const ms_call *call = loop->call;
    const ms_memory *memory = call->memory;
    if (!block->in_source || !block->on_host || block->on_device || block->pins > 0 ||
        call->next_step)
        return true;
    if (now->counted_after < 0 &&
        memory->host_budget_bytes - memory->host_bytes >= now->needed_bytes)
        return true;
    const int64_t bytes = ms_block_host_bytes(block);
    if (bytes > now->pinnable_bytes && now->counted_after != loop->ahead.taken) {
        now->pinnable_bytes = ms_host_room(memory, INT64_MAX) - now->needed_bytes;
        now->counted_after = loop->ahead.taken;
    }
    if (bytes > now->pinnable_bytes)
        return false;
    now->pinnable_bytes -= bytes;
    return true;
}

static ms_status acquire_blocks(iteration *loop, window *now) {
    for (int64_t k = 0; k < now->per_block.slot_count; k++) {
        const int64_t rows = now->per_block.rows[k];
        if (rows == 0)
            continue;
        MS_TRY(ms_read_ahead_reach(&loop->ahead, now->per_block.first_slot + k));
        const ms_slot *slot = &loop->matrix->slots[now->per_block.first_slot + k];
        ms_block *block = ms_block_at_hand(slot->block);
        bool acquired = false;
        if (may_pin(loop, now, block))
            MS_TRY(ms_block_acquire(loop->call, &loop->admission, block, rows, &acquired));
        const double share = (double)rows / (double)block->shape.rows;
        now->entries += share * (double)block->shape.nnz;
        now->counted_rows += (double)rows;
        if (!acquired) {
            now->per_block.rows[k] = MS_STAGED;
            now->staged = true;
            continue;
        }
        now->blocks[now->block_count++] = ms_view_at(block, slot->first_row);
        if (ms_block_is_remote(block))
            now->remote_bytes += share * (double)ms_shape_bytes(&block->shape);
    }
    return MS_OK;
}

/* On the CPU a job holds up its caller, so one that can be interrupted gets a part in pieces. What
 * a row costs is up to the callback: the pieces start small, and grow while they are quick. */
static ms_status deliver_pieces(iteration *loop, ms_part *part) {
    enum { FIRST_PIECE_CELLS = 1 << 24 };
    const ms_axis all = part->rows;
    int64_t rows = ms_divide_up(FIRST_PIECE_CELLS, loop->matrix->cols + 1);
    for (int64_t done = 0; done < all.count; done += part->rows.count) {
        const double began_seconds = rows < all.count ? ms_now_seconds() : 0;
        part->rows = ms_axis_part(&all, done, ms_min(rows, all.count - done));
        MS_TRY(ms_call_check_interrupt(loop->call));
        MS_TRY(loop->callback(loop->call, part, loop->state));
        part->first += part->rows.count;
        if (rows < all.count && ms_now_seconds() - began_seconds < MS_INTERRUPT_SECONDS)
            rows *= 4;
    }
    return MS_OK;
}

static ms_status deliver_part(iteration *loop, ms_part *part) {
    return loop->in_pieces ? deliver_pieces(loop, part)
                           : loop->callback(loop->call, part, loop->state);
}

/* A part whose rows were packed, in the scratch block that has them now. Others that it may have
 * stay in the window's blocks. */
static ms_status deliver_unpacked(iteration *loop, const window *now, const ms_part *packed,
                                  const ms_unpacked *piece) {
    const int64_t kept = piece->rows.list ? packed->view.block_count : 0;
    ms_block_view only, *blocks = kept > 0 ? now->blocks : &only;
    ms_part part = {packed->first + piece->first, piece->rows, {0}};
    blocks[kept] = ms_view_at(piece->block, kept > 0 ? packed->rows.length : 0);
    MS_TRY(ms_view_assemble(loop->call, loop->matrix, blocks, kept + 1, &part.view));
    part.view.layouts &= MS_PLAIN_BLOCKS;
    part.view.over_bus = ms_block_is_remote(piece->block) || (kept > 0 && packed->view.over_bus);
    part.view.mean_row_entries = kept > 0
                                     ? packed->view.mean_row_entries
                                     : (float)piece->block->shape.nnz / (float)piece->rows.count;
    return deliver_part(loop, &part);
}

static ms_status deliver_in_scratch(iteration *loop, const window *now, const ms_part *packed) {
    ms_unpacker unpacker = ms_unpacker_begin(loop->call, &packed->view, &packed->rows);
    while (!ms_unpacker_is_done(&unpacker)) {
        ms_unpacked piece;
        MS_TRY(ms_unpack_next(&unpacker, &piece));
        MS_TRY(deliver_unpacked(loop, now, packed, &piece));
    }
    return MS_OK;
}

static ms_status deliver(iteration *loop, const window *now, int64_t first, const ms_axis *rows,
                         int64_t block_count) {
    ms_call *call = loop->call;
    ms_part part;
    part.first = now->first + first;
    part.rows = *rows;
    MS_TRY(ms_view_assemble(call, loop->matrix, now->blocks, block_count, &part.view));
    part.view.mean_row_entries = (float)(now->entries / (now->counted_rows + 1e-9));
    part.view.over_bus = now->remote_bytes > 0;
    if (part.view.over_bus && !call->next_step)
        ms_recorder_event(call->memory->recorder, ms_span_on_host(), MS_EVENT_STREAMED,
                          (int64_t)(now->remote_bytes * (double)rows->count / now->counted_rows));
    return part.view.layouts & MS_PACKED_BLOCKS & ~loop->readable
               ? deliver_in_scratch(loop, now, &part)
               : deliver_part(loop, &part);
}

static ms_status deliver_staged(iteration *loop, window *now) {
    ms_call *call = loop->call;
    if (call->next_step)
        return ms_fail(
            call->error, MS_ERROR_MEMORY,
            "a plan needs this matrix on the device, but it takes %s and the budget is %s",
            ms_bytes(loop->matrix->bytes).text, ms_bytes(call->memory->budget_bytes).text);
    MS_TRY(ms_selector_download(call, &now->rows));
    const int64_t mark = ms_call_mark(call);
    for (int64_t first = 0; first < now->rows.count;) {
        const ms_axis rest = ms_axis_part(&now->rows.host, first, now->rows.count - first);
        ms_stage stage;
        MS_TRY(ms_stage_rows(call, loop->matrix, &now->per_block, &rest, &stage));
        int64_t next_row = loop->matrix->rows;
        for (int k = 0; k < stage.block_count; k++) {
            now->blocks[now->block_count + k] = ms_view_at(stage.blocks[k], next_row);
            next_row += stage.blocks[k]->shape.rows;
        }
        MS_TRY(deliver(loop, now, first, &stage.rows.device, now->block_count + stage.block_count));
        first += stage.rows.count;
        ms_call_unwind(call, mark);
    }
    return MS_OK;
}

/* A CSR result is taken to be as large as its rows. Asking for more than reading leaves free would
 * have blocks read whole, only to be refused. */
static int64_t host_bytes_needed(const iteration *loop, int64_t rows) {
    const ms_memory *memory = loop->call->memory;
    const ms_matrix *matrix = loop->matrix;
    const int64_t result_bytes =
        loop->makes_csr ? ms_times(rows, ms_divide_up(matrix->bytes, matrix->rows)) : 0;
    return ms_min(ms_host_scratch_bytes(memory) + result_bytes, memory->host_budget_bytes / 4);
}

static ms_status iterate_window(iteration *loop, const ms_resolved_selector *rows, int64_t first) {
    ms_call *call = loop->call;
    ms_block_view few[MS_NEAR_BLOCKS + EXTRA_BLOCKS];
    window now = {.rows = *rows,
                  .first = first,
                  .blocks = few,
                  .needed_bytes = host_bytes_needed(loop, rows->count),
                  .counted_after = -1};
    MS_TRY(ms_count_rows_per_block(call, loop->matrix, &now.rows, &now.per_block));
    if (now.per_block.slot_count > MS_NEAR_BLOCKS)
        MS_TRY(ms_scope_host(&call->scope, now.per_block.slot_count + EXTRA_BLOCKS,
                             sizeof *now.blocks, &now.blocks, call->error));
    if (!loop->reads_across)
        ms_read_ahead_expect(&loop->ahead, &now.per_block);
    MS_TRY(acquire_blocks(loop, &now));
    if (now.staged)
        return deliver_staged(loop, &now);
    MS_TRY(ms_selector_upload(call, &now.rows));
    return deliver(loop, &now, 0, &now.rows.device, now.block_count);
}

/* The most slots in a window, or 0 for all of them. A CSR result is made at once, unless it and the
 * rows of a source might not fit the budgets together: then the blocks pass through an eighth of
 * those. */
static int64_t window_slots(const iteration *loop, const ms_resolved_selector *rows) {
    const ms_memory *memory = loop->call->memory;
    const ms_matrix *matrix = loop->matrix;
    if (loop->call->next_step)
        return 0;
    if (!loop->makes_csr)
        return ms_selector_is_range(rows) ? MS_NEAR_BLOCKS : 0;
    const int64_t room =
        memory->host_budget_bytes + (ms_memory_is_shared(memory) ? 0 : memory->budget_bytes);
    if (matrix->bytes <= room / 2 || !rows->on_host || (rows->host.list && !rows->rising))
        return 0;
    int64_t source_bytes = 0;
    for (const ms_slot *slot = matrix->slots; slot < matrix->slots + matrix->slot_count; slot++)
        source_bytes += slot->block->in_source ? ms_shape_bytes(&slot->block->shape) : 0;
    return source_bytes > room / 2
               ? ms_max(room / 8 / ms_divide_up(matrix->bytes, matrix->slot_count), 1)
               : 0;
}

static ms_status iterate(iteration *loop, ms_resolved_selector rows, bool may_cut) {
    ms_call *call = loop->call;
    const int64_t slots = window_slots(loop, &rows);
    ms_rows_per_block all;
    loop->reads_across =
        slots > 0 && loop->matrix->slot_count > slots && (rows.host.list || rows.host.step > 0);
    if (loop->reads_across) {
        MS_TRY(ms_count_rows_per_block(call, loop->matrix, &rows, &all));
        ms_read_ahead_expect(&loop->ahead, &all);
    }
    const int64_t mark = ms_call_mark(call);
    for (int64_t first = 0; first < rows.count;) {
        const int64_t left = rows.count - first;
        ms_resolved_selector next =
            ms_selector_part(&rows, first, may_cut ? ms_min(left, MOST_PART_ROWS) : left);
        if (slots > 0)
            next = ms_selector_part(&next, 0, ms_rows_in_slots(loop->matrix, &next.host, slots));
        MS_TRY(iterate_window(loop, &next, first));
        first += next.count;
        ms_call_unwind(call, mark);
    }
    return MS_OK;
}

ms_status ms_for_each_part(ms_call *call, ms_matrix *matrix, const ms_resolved_selector *rows,
                           ms_job_kind kind, ms_part_callback *callback, void *state) {
    const bool may_cut = kind != MS_JOB_SLICE_CSR && !call->next_step;
    iteration loop = {.call = call,
                      .matrix = matrix,
                      .readable = ms_job_reads(kind),
                      .admission = ms_admission_begin(call, matrix),
                      .callback = callback,
                      .state = state,
                      .makes_csr = kind == MS_JOB_SLICE_CSR,
                      .in_pieces = may_cut && ms_memory_is_shared(call->memory) &&
                                   call->memory->device->interrupt.interrupted};
    if (rows->count == 0)
        return MS_OK;
    const int64_t mark = ms_call_mark(call);
    loop.ahead = ms_read_ahead_begin(call, matrix, &loop.admission);
    loop.ahead.takes_copies = true;
    MS_TRY(ms_read_ahead_end(&loop.ahead, iterate(&loop, *rows, may_cut)));
    ms_call_unwind(call, mark);
    return MS_OK;
}
