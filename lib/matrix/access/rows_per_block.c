#include "matrix/access/rows_per_block.h"

/* How many of a range's indices are below `row`. */
static int64_t range_rank(const ms_axis *range, int64_t row) {
    ms_axis rising = *range;
    if (range->step < 0) {
        rising.start += (range->count - 1) * range->step;
        rising.step = -range->step;
    }
    return ms_axis_rank(&rising, row);
}

static int64_t slot_start(const ms_matrix *matrix, int64_t slot) {
    return slot < matrix->slot_count ? matrix->slots[ms_max(slot, 0)].first_row : matrix->rows;
}

int64_t ms_rows_in_slots(const ms_matrix *matrix, const ms_axis *rows, int64_t slots) {
    const int64_t slot = ms_matrix_slot(matrix, ms_axis_given(rows, 0));
    if (rows->list || rows->step > 0)
        return ms_axis_rank(rows, slot_start(matrix, slot + slots));
    return rows->count - range_rank(rows, slot_start(matrix, slot + 1 - slots));
}

static void count_range(const ms_matrix *matrix, const ms_axis *range,
                        ms_rows_per_block *per_block) {
    for (int64_t k = 0, before = 0; k < per_block->slot_count; k++) {
        const int64_t rank = range_rank(range, slot_start(matrix, per_block->first_slot + k + 1));
        per_block->rows[k] = rank - before;
        before = rank;
    }
}

/* The searches come apart from the counting, since they might have to wait for its stores. */
static void count_list(const ms_matrix *matrix, const ms_axis *list, ms_rows_per_block *per_block) {
    enum { AT_ONCE = 64 };
    memset(per_block->rows, 0, (size_t)per_block->slot_count * sizeof *per_block->rows);
    for (int64_t first = 0; first < list->count; first += AT_ONCE) {
        const int64_t count = ms_min(list->count - first, AT_ONCE);
        int64_t slots[AT_ONCE];
        for (int64_t k = 0; k < count; k++)
            slots[k] = ms_matrix_slot(matrix, ms_axis_at(list, first + k));
        for (int64_t k = 0; k < count; k++)
            per_block->rows[slots[k] - per_block->first_slot]++;
    }
}

/* Rounds on the running total, so that the shares add up to about `count`. */
static void spread(const ms_matrix *matrix, int64_t count, ms_rows_per_block *per_block) {
    const int64_t first = slot_start(matrix, per_block->first_slot);
    const int64_t end = slot_start(matrix, per_block->first_slot + per_block->slot_count);
    const double share = (double)count / (double)(end - first);
    for (int64_t k = 0, before = 0; k < per_block->slot_count; k++) {
        const int64_t rows = slot_start(matrix, per_block->first_slot + k + 1) - first;
        per_block->rows[k] = ms_max((int64_t)(share * (double)rows + 0.5) - before, 1);
        before += per_block->rows[k];
    }
}

ms_status ms_count_rows_per_block(ms_call *call, const ms_matrix *matrix,
                                  ms_resolved_selector *rows, ms_rows_per_block *per_block) {
    per_block->first_slot = ms_matrix_slot(matrix, rows->lowest);
    per_block->slot_count = ms_matrix_slot(matrix, rows->highest) - per_block->first_slot + 1;
    per_block->rows = per_block->few;
    if (per_block->slot_count > MS_NEAR_BLOCKS)
        MS_TRY(ms_scope_host(&call->scope, per_block->slot_count, sizeof *per_block->rows,
                             &per_block->rows, call->error));
    if (ms_selector_is_range(rows)) {
        count_range(matrix, &rows->host, per_block);
        return MS_OK;
    }
    /* Counting a list is quicker than a look at each of many blocks. */
    enum { MOST_ROWS_PER_LOOK = 8 };
    if (rows->on_host && rows->count < per_block->slot_count * MOST_ROWS_PER_LOOK &&
        per_block->slot_count > MS_NEAR_BLOCKS) {
        count_list(matrix, &rows->host, per_block);
        return MS_OK;
    }
    bool absent = false, unread = false;
    for (int64_t k = 0; k < per_block->slot_count; k++) {
        const ms_block *block = ms_block_at_hand(matrix->slots[per_block->first_slot + k].block);
        unread |= ms_block_is_unread(block);
        absent |= !block->on_device && !ms_memory_is_shared(call->memory);
    }
    /* A plan's list may hold other rows by the time it runs. */
    if (unread && !call->next_step)
        MS_TRY(ms_selector_download(call, rows));
    if (rows->on_host && (absent || unread))
        count_list(matrix, &rows->host, per_block);
    else
        spread(matrix, rows->count, per_block);
    return MS_OK;
}
