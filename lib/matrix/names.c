#include "matrix/names.h"

static void release_names(ms_memory *memory, void *names) {
    (void)memory;
    ms_names_destroy(names);
}

ms_status ms_selected_names(ms_call *call, const ms_names *names,
                            const ms_resolved_selector *resolved, ms_names **selected) {
    MS_TRY(ms_names_take(!resolved || resolved->on_host ? names : NULL,
                         resolved ? &resolved->host : NULL, selected, call->error));
    return *selected ? ms_scope_hold(&call->scope, release_names, *selected, call->error) : MS_OK;
}

typedef ms_status names_taker(const ms_names *names, const ms_axis *places, ms_names **taken,
                              ms_error *error);

static ms_status name_axis(ms_call *call, ms_matrix *result, ms_names_kind axis,
                           const ms_matrix *from, ms_names_kind from_axis,
                           const ms_resolved_selector *selected, names_taker *take) {
    if (selected && !selected->on_host)
        return MS_OK;
    const ms_axis *places = selected ? &selected->host : NULL;
    MS_TRY(take(from->names[from_axis], places, &result->names[axis], call->error));
    if (axis == MS_ROW_NAMES && from_axis == MS_ROW_NAMES)
        for (int kind = MS_AXES; kind < MS_NAMES_KINDS; kind++)
            MS_TRY(take(from->names[kind], places, &result->names[kind], call->error));
    ms_table_settle(from->tables[from_axis]);
    return ms_table_view(from->tables[from_axis], places, &result->tables[axis], call->error);
}

ms_status ms_name_axis(ms_call *call, ms_matrix *result, ms_names_kind axis, const ms_matrix *from,
                       ms_names_kind from_axis, const ms_resolved_selector *selected) {
    return name_axis(call, result, axis, from, from_axis, selected, ms_names_take);
}

ms_status ms_name_batch(ms_call *call, ms_matrix *batch, const ms_matrix *from,
                        const ms_resolved_selector *rows, const ms_resolved_selector *cols) {
    MS_TRY(name_axis(call, batch, MS_ROW_NAMES, from, MS_ROW_NAMES, rows, ms_names_take_later));
    return name_axis(call, batch, MS_COLUMN_NAMES, from, MS_COLUMN_NAMES, cols,
                     ms_names_take_later);
}

/* The context is free while they are read. */
ms_status ms_matrix_names(ms_matrix *matrix, ms_names_kind kind, ms_names **names,
                          ms_error *error) {
    MS_REQUIRE(matrix, error);
    MS_REQUIRE(names, error);
    MS_TRY(ms_names_kind_check(kind, error));
    (void)pthread_mutex_lock(&matrix->context->lock);
    ms_names *held = ms_names_share(matrix->names[kind]);
    (void)pthread_mutex_unlock(&matrix->context->lock);
    const ms_status status = ms_names_take(held, NULL, names, error);
    ms_names_destroy(held);
    return status;
}

static void lock_for_change(ms_matrix *matrix) {
    (void)pthread_mutex_lock(&matrix->context->lock);
    ms_claims_await(&matrix->context->claims, &(ms_claim){.operands = {.changed = matrix}},
                    &matrix->context->lock);
    matrix->version++;
}

ms_status ms_matrix_set_names(ms_matrix *matrix, ms_names_kind kind, const ms_names *names,
                              ms_error *error) {
    MS_REQUIRE(matrix, error);
    MS_TRY(ms_names_kind_check(kind, error));
    MS_TRY(
        ms_names_check_count(names, kind == MS_COLUMN_NAMES ? matrix->cols : matrix->rows, error));
    lock_for_change(matrix);
    ms_names *old = matrix->names[kind];
    matrix->names[kind] = ms_names_share(names);
    (void)pthread_mutex_unlock(&matrix->context->lock);
    ms_names_destroy(old);
    return MS_OK;
}

ms_status ms_matrix_table(ms_matrix *matrix, ms_names_kind axis, ms_table **table,
                          ms_error *error) {
    MS_REQUIRE(matrix, error);
    MS_REQUIRE(table, error);
    MS_TRY(ms_axis_kind_check(axis, error));
    (void)pthread_mutex_lock(&matrix->context->lock);
    *table = ms_table_share(matrix->tables[axis]);
    (void)pthread_mutex_unlock(&matrix->context->lock);
    return MS_OK;
}

ms_status ms_matrix_set_table(ms_matrix *matrix, ms_names_kind axis, const ms_table *table,
                              ms_error *error) {
    MS_REQUIRE(matrix, error);
    MS_TRY(ms_axis_kind_check(axis, error));
    MS_TRY(ms_table_check_rows(table, axis == MS_ROW_NAMES ? matrix->rows : matrix->cols, error));
    lock_for_change(matrix);
    ms_table *old = matrix->tables[axis];
    matrix->tables[axis] = ms_table_share(table);
    (void)pthread_mutex_unlock(&matrix->context->lock);
    ms_table_destroy(old);
    return MS_OK;
}
