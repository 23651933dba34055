#include "ops/transpose/by_column.h"

#include "axis/selector.h"
#include "matrix/access/gather.h"
#include "matrix/names.h"
#include "memory/host.h"
#include "memory/policy.h"
#include "ops/slice/dense.h"
#include "ops/transpose/transpose.h"

#include <matslice/algebra.h>

/* The selected cells are held by column and by row, and the operation has its own result. */
enum { SELECTIONS_OF_ROOM = 4 };

/* A matrix that was turned into a temporary file keeps its transpose, since that has a column in
 * one place. A write takes a block out of that file. */
static void drop_stale_transpose(ms_call *call, ms_matrix *matrix) {
    for (int64_t k = 0; matrix->transpose && k < matrix->slot_count; k++)
        if (!matrix->slots[k].block->in_source)
            ms_matrix_drop_transpose(call->memory, matrix);
}

ms_status ms_matrix_hold_transpose(ms_call *call, ms_matrix *matrix, ms_matrix **transpose) {
    drop_stale_transpose(call, matrix);
    *transpose = matrix->transpose;
    return *transpose ? ms_matrix_hold(call, *transpose) : MS_OK;
}

static ms_status turn(ms_call *call, ms_matrix *matrix) {
    ms_matrix *transpose = matrix->transpose, *turned = NULL;
    MS_TRY(ms_matrix_hold(call, transpose));
    MS_TRY(ms_transpose(call, transpose, &turned));
    if (ms_matrix_is_unturned(matrix)) /* another call may have run while this one read */
        ms_matrix_take_blocks(matrix, turned);
    drop_stale_transpose(call, matrix);
    return MS_OK;
}

/* It happens once, so it is no part of a plan. */
ms_status ms_matrix_turn(ms_call *call, ms_matrix *matrix) {
    if (!ms_matrix_is_unturned(matrix))
        return MS_OK;
    ms_step **next_step = call->next_step;
    const int64_t mark = ms_call_mark(call);
    call->next_step = NULL;
    const ms_status status = turn(call, matrix);
    ms_call_unwind(call, mark);
    call->next_step = next_step;
    return status;
}

/* About what the cells of a query take, whose columns are on the host. */
static int64_t selected_bytes(const ms_query *query) {
    const ms_matrix *transpose = query->matrix->transpose;
    int64_t entries = 0;
    for (int64_t k = 0; k < query->cols.count; k++) {
        const int64_t column = ms_axis_at(&query->cols.host, k);
        const ms_slot *slot = &transpose->slots[ms_matrix_slot(transpose, column)];
        const int64_t stored = ms_row_run_of(slot->block, column - slot->first_row, 1).entries;
        entries += query->rows.rising ? ms_min(stored, query->rows.count)
                                      : ms_divide_up(stored * query->rows.count, transpose->cols);
    }
    return ms_times(entries, ms_width(transpose->dtype) +
                                 (transpose->layout == MS_CSR ? (int)sizeof(int32_t) : 0));
}

static double share_of(const ms_resolved_selector *selected, int64_t length) {
    return (double)ms_min(selected->count, length) / (double)length;
}

/* Reading by column also reads the rows that are not wanted. Once that waste adds up to the whole
 * matrix, turning it would have been about as cheap, and is likely to pay. */
static bool prefers_columns(const ms_query *query, double *waste) {
    const ms_matrix *matrix = query->matrix;
    const double rows = share_of(&query->rows, matrix->rows);
    const double cols = share_of(&query->cols, matrix->cols);
    *waste = matrix->wasted_passes + cols * (1 - rows);
    if (query->normalization.target != 0 && query->normalization.all_columns)
        return false;
    if (query->rows.count > MS_MAX_COLS)
        return false;
    return ms_matrix_is_unturned(matrix) ? cols < 1 && *waste <= 1 : cols < rows;
}

static ms_status check_room(ms_call *call, ms_query *query, bool *fits) {
    const ms_memory *memory = call->memory;
    const ms_status status = ms_selector_download(call, &query->cols);
    MS_TRY(status == MS_ERROR_INDEX ? ms_list_check(&query->cols.host, "column", call->error)
                                    : status);
    const int64_t needed = ms_times(selected_bytes(query), SELECTIONS_OF_ROOM);
    *fits = needed <= ms_host_room(memory, needed) +
                          (ms_memory_is_shared(memory) ? 0 : ms_memory_available(memory, NULL));
    return MS_OK;
}

static ms_status read_columns(ms_call *call, ms_matrix *transpose, ms_query *query) {
    ms_query across;
    ms_matrix *cells = NULL;
    MS_TRY(ms_query_of(call, transpose, &query->cols, &query->rows, transpose->dtype, &across));
    MS_TRY(ms_slice_alike(call, &across, &cells));
    MS_TRY(ms_transpose(call, cells, &query->matrix));
    const ms_query all = ms_query_all(query->matrix, transpose->dtype);
    query->rows = all.rows;
    query->cols = all.cols;
    return MS_OK;
}

ms_status ms_query_turn(ms_call *call, ms_query *query) {
    ms_matrix *matrix = query->matrix, *transpose = NULL;
    if (!matrix->transpose || query->rows.count == 0 || query->cols.count == 0)
        return MS_OK;
    double waste = 0;
    bool fits = false;
    if (!call->next_step && prefers_columns(query, &waste))
        MS_TRY(ms_matrix_hold_transpose(call, matrix, &transpose));
    if (transpose)
        MS_TRY(check_room(call, query, &fits));
    if (!fits)
        return ms_matrix_turn(call, matrix);
    matrix->wasted_passes = waste;
    return read_columns(call, transpose, query);
}

/* It keeps the file open in any case, so its names stay unread too. */
static ms_status share_transpose(ms_call *call, const ms_matrix *matrix, ms_matrix **made) {
    const ms_matrix *stored = matrix->transpose;
    MS_TRY(ms_matrix_begin(call, stored->cols, stored->dtype, stored->layout, made));
    for (int axis = 0; axis < MS_AXES; axis++) {
        (*made)->names[axis] = ms_names_share(matrix->names[!axis]);
        (*made)->tables[axis] = ms_table_share(matrix->tables[!axis]);
    }
    return ms_matrix_append_all(call, *made, stored);
}

static ms_status make_transpose(ms_call *call, ms_matrix *matrix, ms_matrix **made) {
    MS_TRY(ms_transpose(call, matrix, made));
    MS_TRY(ms_name_axis(call, *made, MS_ROW_NAMES, matrix, MS_COLUMN_NAMES, NULL));
    return ms_name_axis(call, *made, MS_COLUMN_NAMES, matrix, MS_ROW_NAMES, NULL);
}

static ms_status transpose(ms_call *call, ms_matrix *matrix, ms_matrix **result) {
    ms_matrix *made = NULL;
    drop_stale_transpose(call, matrix);
    MS_TRY(matrix->transpose ? share_transpose(call, matrix, &made)
                             : make_transpose(call, matrix, &made));
    return ms_matrix_hand_over(made, result);
}

ms_status ms_matrix_transpose(ms_matrix *matrix, ms_matrix **result, ms_error *error) {
    MS_REQUIRE(matrix, error);
    MS_REQUIRE(result, error);
    ms_call call;
    MS_TRY(ms_call_begin_reading(&call, matrix, "transpose", error));
    return ms_call_end(&call, transpose(&call, matrix, result));
}
