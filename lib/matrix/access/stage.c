#include "matrix/access/stage.h"

#include "base/sort.h"
#include "matrix/access/host_rows.h"
#include "memory/residency.h"

/* What a position costs in lists and offsets, whether or not its row is staged. */
enum { POSITION_BYTES = 16 };

typedef struct {
    ms_call *call;
    const ms_matrix *matrix;
    ms_layout_set readable;
    ms_key_value *wanted; /* (row, position), by row */
    int64_t wanted_count;
    int64_t *list;
    int64_t next_row; /* the number that the next staged row gets */
} staging;

/* Rows that follow one another in one block, and the `wanted` up to `end` that ask for them. */
typedef struct {
    const ms_block *block;
    int64_t first, rows, end;
} run;

static run run_from(const staging *work, int64_t k) {
    const int64_t row = work->wanted[k].key;
    const ms_slot *slot = &work->matrix->slots[ms_matrix_slot(work->matrix, row)];
    run found = {slot->block, row - slot->first_row, 1, k + 1};
    for (; found.end < work->wanted_count; found.end++) {
        const int64_t distance = work->wanted[found.end].key - row;
        if (distance > found.rows || found.first + distance >= slot->block->shape.rows)
            break;
        found.rows = distance + 1;
    }
    return found;
}

/* Dense rows stay dense if the job reads those. All others become CSR. */
static ms_block_layout staged_layout(const staging *work, const ms_block *block) {
    const bool dense = ms_layout_is_in(block->shape.layout, work->readable & MS_DENSE_BLOCKS);
    return dense ? MS_LAYOUT_DENSE : MS_LAYOUT_CSR;
}

static ms_block_shape measure(const staging *work, ms_block_layout layout) {
    int64_t rows = 0, entries = 0;
    for (int64_t k = 0; k < work->wanted_count;) {
        const run next = run_from(work, k);
        if (staged_layout(work, next.block) == layout) {
            rows += next.rows;
            entries += ms_rows_entries(next.block, next.first, next.rows);
        }
        k = next.end;
    }
    return layout == MS_LAYOUT_DENSE
               ? ms_dense_shape(rows, work->matrix->cols, work->matrix->dtype)
               : ms_csr_shape(rows, work->matrix->cols, entries, work->matrix->dtype);
}

static ms_status gather(staging *work, ms_block *into) {
    for (int64_t k = 0, row = 0; k < work->wanted_count;) {
        const run next = run_from(work, k);
        if (staged_layout(work, next.block) == into->shape.layout) {
            MS_TRY(ms_rows_copy(work->call, next.block, next.first, next.rows, into, row));
            for (int64_t same = k; same < next.end; same++)
                work->list[work->wanted[same].item] =
                    work->next_row + row + work->wanted[same].key - work->wanted[k].key;
            row += next.rows;
        }
        k = next.end;
    }
    work->next_row += into->shape.rows;
    return MS_OK;
}

static ms_status stage_layout(staging *work, ms_block_layout layout, ms_stage *stage) {
    ms_call *call = work->call;
    const ms_block_shape shape = measure(work, layout);
    if (shape.rows == 0)
        return MS_OK;
    ms_block *gathered = NULL;
    MS_TRY(ms_block_create_on_host(call->memory, &shape, &gathered, call->error));
    MS_TRY(ms_scope_keep(&call->scope, gathered, call->error));
    MS_TRY(gather(work, gathered));
    ms_block **staged = &stage->blocks[stage->block_count++];
    *staged = gathered;
    if (ms_memory_is_shared(call->memory))
        return MS_OK;
    MS_TRY(ms_scope_block(&call->scope, &gathered->shape, staged, call->error));
    const ms_block_view from = ms_block_host_view(gathered), to = ms_block_device_view(*staged);
    return ms_memory_copy_block(call->memory, &gathered->shape, &to, &from, MS_COPY_TO_DEVICE,
                                call->error);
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
            bytes += ms_rows_entries(block, row - matrix->slots[slot].first_row, 1) *
                     (ms_width(matrix->dtype) + block->shape.column_width);
        if (count > 0 && bytes > limit)
            break;
        work->list[count] = row;
        if (staged)
            work->wanted[work->wanted_count++] = (ms_key_value){row, (uint64_t)count};
    }
    return count;
}

ms_status ms_stage_rows(ms_call *call, const ms_matrix *matrix, const ms_rows_per_block *per_block,
                        const ms_axis *rows, ms_layout_set readable, ms_stage *stage) {
    const int64_t limit = ms_call_staging_bytes(call);
    const int64_t most = ms_min(rows->count, limit / POSITION_BYTES);
    staging work = {.call = call, .matrix = matrix, .readable = readable, .next_row = matrix->rows};
    MS_TRY(ms_scope_host(&call->scope, most, sizeof *work.list, &work.list, call->error));
    MS_TRY(ms_scope_host(&call->scope, 2 * most, sizeof *work.wanted, &work.wanted, call->error));
    const int64_t count = choose(&work, per_block, rows, limit);
    ms_sort(work.wanted, work.wanted + most, work.wanted_count);
    stage->block_count = 0;
    MS_TRY(stage_layout(&work, MS_LAYOUT_DENSE, stage));
    MS_TRY(stage_layout(&work, MS_LAYOUT_CSR, stage));
    stage->rows = ms_selector_of_list(work.list, sizeof *work.list, count, work.next_row);
    return ms_selector_upload(call, &stage->rows);
}
