#include "matrix/tally.h"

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

int64_t ms_range_within(const ms_matrix *matrix, const ms_axis *range, int64_t slots) {
    const int64_t slot = ms_matrix_slot(matrix, range->start);
    if (range->step > 0)
        return range_rank(range, slot_start(matrix, slot + slots));
    return range->count - range_rank(range, slot_start(matrix, slot + 1 - slots));
}

static void count_range(const ms_matrix *matrix, const ms_axis *range, ms_tally *tally) {
    for (int64_t k = 0, before = 0; k < tally->slot_count; k++) {
        const int64_t rank = range_rank(range, slot_start(matrix, tally->first_slot + k + 1));
        tally->rows[k] = rank - before;
        before = rank;
    }
}

static void count_list(const ms_matrix *matrix, const ms_axis *list, ms_tally *tally) {
    memset(tally->rows, 0, (size_t)tally->slot_count * sizeof *tally->rows);
    for (int64_t k = 0; k < list->count; k++)
        tally->rows[ms_matrix_slot(matrix, ms_axis_at(list, k)) - tally->first_slot]++;
}

/* Rounds on the running total, so that the shares add up to about `count`. */
static void spread(const ms_matrix *matrix, int64_t count, ms_tally *tally) {
    const int64_t first = slot_start(matrix, tally->first_slot);
    const int64_t end = slot_start(matrix, tally->first_slot + tally->slot_count);
    const double share = (double)count / (double)(end - first);
    for (int64_t k = 0, before = 0; k < tally->slot_count; k++) {
        const int64_t rows = slot_start(matrix, tally->first_slot + k + 1) - first;
        tally->rows[k] = ms_max((int64_t)(share * (double)rows + 0.5) - before, 1);
        before += tally->rows[k];
    }
}

ms_status ms_tally_rows(ms_call *call, const ms_matrix *matrix, ms_pick *rows, ms_tally *tally) {
    tally->first_slot = ms_matrix_slot(matrix, rows->lowest);
    tally->slot_count = ms_matrix_slot(matrix, rows->highest) - tally->first_slot + 1;
    tally->rows = tally->few;
    if (tally->slot_count > MS_NEAR_BLOCKS)
        MS_TRY(ms_scope_host(&call->scope, tally->slot_count, sizeof *tally->rows, &tally->rows,
                             call->error));
    if (ms_pick_is_range(rows)) {
        count_range(matrix, &rows->host, tally);
        return MS_OK;
    }
    bool absent = false, unread = false;
    for (int64_t k = 0; k < tally->slot_count; k++) {
        const ms_block *block = matrix->slots[tally->first_slot + k].block;
        unread |= ms_block_is_unread(block);
        absent |= !block->on_device && !ms_memory_is_shared(call->memory);
    }
    /* A plan's list may hold other rows by the time it runs. */
    if (unread && !call->next_step)
        MS_TRY(ms_pick_fetch(call, rows));
    if (rows->on_host && (absent || unread))
        count_list(matrix, &rows->host, tally);
    else
        spread(matrix, rows->count, tally);
    return MS_OK;
}
