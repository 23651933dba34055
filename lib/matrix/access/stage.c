#include "matrix/access/stage.h"

#include "base/sort.h"
#include "matrix/access/gather.h"

/* What a position costs in lists and offsets, whether or not its row is staged. */
enum { POSITION_BYTES = 16 };

/* About what the bookkeeping of a run of staged rows takes. */
enum { RUN_BYTES = 256 };

typedef struct {
    ms_call *call;
    const ms_matrix *matrix;
    ms_key_value *wanted; /* (row, position), by row */
    int64_t wanted_count;
    ms_row_run *runs;
    unsigned layouts; /* those of the wanted rows, as in ms_layout_set */
    int64_t *list;
    int64_t next_row; /* the number that the next staged row gets */
} staging;

/* The rows that follow one another in one block from `wanted[*k]` on, which it moves past. */
static ms_row_run take_run(const staging *work, int64_t *k) {
    const int64_t row = work->wanted[*k].key;
    const ms_slot *slot = &work->matrix->slots[ms_matrix_slot(work->matrix, row)];
    const int64_t first = row - slot->first_row;
    int64_t rows = 1;
    for (++*k; *k < work->wanted_count; ++*k) {
        const int64_t distance = work->wanted[*k].key - row;
        if (distance > rows || first + distance >= slot->block->shape.rows)
            break;
        rows = distance + 1;
    }
    return ms_row_run_of(slot->block, first, rows);
}

/* Lists the runs that are staged in this layout, and gives their rows new numbers. */
static int64_t list_runs(staging *work, ms_block_layout layout) {
    int64_t count = 0;
    for (int64_t k = 0; k < work->wanted_count;) {
        const int64_t first = k;
        const ms_row_run run = take_run(work, &k);
        if (run.block->shape.layout != layout)
            continue;
        for (int64_t same = first; same < k; same++)
            work->list[work->wanted[same].item] =
                work->next_row + work->wanted[same].key - work->wanted[first].key;
        work->next_row += run.rows;
        work->runs[count++] = run;
    }
    return count;
}

/* At most, or for a packed row about. */
static int64_t row_bytes(const ms_block *block, int64_t row) {
    const ms_block_shape *shape = &block->shape;
    const int64_t bytes = ms_row_run_of(block, row, 1).entries * ms_item_bytes(shape);
    return shape->layout == MS_LAYOUT_PACKED
               ? (int64_t)((double)bytes * (double)shape->capacity / (double)ms_max(shape->nnz, 1))
               : bytes;
}

/* Fills `list` with the rows as they are, and `wanted`. Returns how many positions it took. */
static int64_t choose(staging *work, const ms_rows_per_block *per_block, const ms_axis *rows,
                      int64_t limit) {
    const ms_matrix *matrix = work->matrix;
    int64_t count = 0;
    for (int64_t bytes = 0; count < rows->count; count++) {
        const int64_t row = ms_axis_at(rows, count), slot = ms_matrix_slot(matrix, row);
        const bool staged = per_block->rows[slot - per_block->first_slot] == MS_STAGED;
        const ms_block *block = matrix->slots[slot].block;
        bytes += POSITION_BYTES;
        if (staged)
            bytes += (count == 0 || row != work->list[count - 1] + 1 ? RUN_BYTES : 0) +
                     row_bytes(block, row - matrix->slots[slot].first_row);
        if (count > 0 && bytes > limit)
            break;
        work->list[count] = row;
        work->layouts |= (unsigned)staged << block->shape.layout;
        if (staged)
            work->wanted[work->wanted_count++] = (ms_key_value){row, (uint64_t)count};
    }
    return count;
}

ms_status ms_stage_rows(ms_call *call, const ms_matrix *matrix, const ms_rows_per_block *per_block,
                        const ms_axis *rows, ms_stage *stage) {
    const int64_t limit = ms_call_staging_bytes(call);
    const int64_t most = ms_min(rows->count, limit / POSITION_BYTES);
    staging work = {.call = call, .matrix = matrix, .next_row = matrix->rows};
    MS_TRY(ms_scope_host(&call->scope, most, sizeof *work.list, &work.list, call->error));
    MS_TRY(ms_scope_host(&call->scope, 2 * most, sizeof *work.wanted, &work.wanted, call->error));
    const int64_t count = choose(&work, per_block, rows, limit);
    ms_sort(work.wanted, work.wanted + most, work.wanted_count);
    MS_TRY(
        ms_scope_host(&call->scope, work.wanted_count, sizeof *work.runs, &work.runs, call->error));
    stage->block_count = 0;
    for (ms_block_layout layout = 0; layout < MS_LAYOUTS; layout++)
        if (work.layouts >> layout & 1)
            MS_TRY(ms_gather_runs(call, work.runs, list_runs(&work, layout),
                                  &stage->blocks[stage->block_count++]));
    stage->rows = ms_selector_of_list(work.list, sizeof *work.list, count, work.next_row);
    return ms_selector_upload(call, &stage->rows);
}
