#include "ops/slice/slice.h"

#include "base/arrays.h"
#include "base/options.h"
#include "matrix/names.h"
#include "ops/transpose/by_column.h"
#include "runtime/plan.h"

static ms_conversion conversion(ms_layout from, ms_layout to) {
    if (from == to)
        return MS_CONVERTS_NOTHING;
    return to == MS_DENSE ? MS_CONVERTS_TO_DENSE : MS_CONVERTS_TO_SPARSE;
}

static ms_status slice_into(ms_call *call, ms_matrix *matrix, const ms_selection *selection,
                            const ms_slice_options *options, const ms_dense *out) {
    ms_slice_options ours;
    ms_dense checked;
    MS_TRY(ms_options_read(&ours, sizeof ours, options, call->error));
    MS_TRY(ms_dense_check(out, &checked, call->error));
    if (ours.dtype != MS_DTYPE_DEFAULT && ours.dtype != out->dtype)
        return ms_fail(call->error, MS_ERROR_TYPE, "the options ask for %s, but the buffer is %s",
                       ms_dtype_name(ours.dtype), ms_dtype_name(out->dtype));
    if (ours.layout != MS_DENSE)
        return ms_fail(call->error, MS_ERROR_ARGUMENT,
                       "a buffer is dense: use ms_matrix_slice for a CSR result");
    ours.dtype = out->dtype;
    ms_query query;
    MS_TRY(ms_query_resolve(call, matrix, selection, &ours, &query));
    if (query.rows.count != out->rows || query.cols.count != out->cols)
        return ms_fail(call->error, MS_ERROR_SHAPE,
                       "the selection is %" PRId64 " x %" PRId64 ", but the buffer is %" PRId64
                       " x %" PRId64,
                       query.rows.count, query.cols.count, out->rows, out->cols);
    MS_TRY(ms_query_turn(call, &query));
    return ms_slice_to_buffer(call, &query, &checked);
}

ms_status ms_slice_check_layout(const ms_slice_options *options, ms_error *error) {
    if (options->layout != MS_DENSE && options->layout != MS_CSR)
        return ms_fail(error, MS_ERROR_ARGUMENT, "a result's layout is MS_DENSE or MS_CSR");
    return options->layout == MS_CSR
               ? ms_options_check_sparse(options, "the result cannot be CSR", error)
               : MS_OK;
}

ms_status ms_slice(ms_call *call, const ms_query *query, ms_layout layout, ms_matrix **result) {
    ms_query by_row = *query;
    MS_TRY(ms_query_turn(call, &by_row));
    MS_TRY(layout == MS_DENSE ? ms_slice_dense(call, &by_row, result)
                              : ms_slice_csr(call, &by_row, false, result));
    call->conversion = conversion(query->matrix->layout, layout);
    (*result)->sliced_from = query->matrix->serial;
    if (query->drop_names)
        return MS_OK;
    MS_TRY(ms_name_axis(call, *result, MS_ROW_NAMES, query->matrix, MS_ROW_NAMES, &query->rows));
    return ms_name_axis(call, *result, MS_COLUMN_NAMES, query->matrix, MS_COLUMN_NAMES,
                        &query->cols);
}

static ms_status slice(ms_call *call, ms_matrix *matrix, const ms_selection *selection,
                       const ms_slice_options *options, ms_matrix **result) {
    ms_query query;
    ms_matrix *made = NULL;
    MS_TRY(ms_slice_check_layout(options, call->error));
    MS_TRY(ms_query_resolve(call, matrix, selection, options, &query));
    MS_TRY(ms_slice(call, &query, options->layout, &made));
    return ms_matrix_hand_over(made, result);
}

ms_status ms_matrix_slice(ms_matrix *matrix, const ms_selection *selection,
                          const ms_slice_options *options, ms_matrix **result, ms_error *error) {
    MS_REQUIRE(matrix, error);
    MS_REQUIRE(result, error);
    ms_slice_options ours;
    MS_TRY(ms_options_read(&ours, sizeof ours, options, error));
    ms_call call;
    MS_TRY(
        ms_call_begin_reading(&call, matrix, ours.layout == MS_CSR ? "slice_csr" : "slice", error));
    return ms_call_end(&call, slice(&call, matrix, selection, &ours, result));
}

ms_status ms_matrix_slice_into(ms_matrix *matrix, const ms_selection *selection,
                               const ms_slice_options *options, const ms_dense *out,
                               ms_error *error) {
    MS_REQUIRE(matrix, error);
    MS_REQUIRE(out, error);
    ms_call call;
    MS_TRY(ms_call_begin_reading(&call, matrix, "slice", error));
    return ms_call_end(&call, slice_into(&call, matrix, selection, options, out));
}

ms_status ms_plan_slice(ms_matrix *matrix, const ms_selection *selection,
                        const ms_slice_options *options, const ms_dense *out, ms_plan **plan,
                        ms_error *error) {
    MS_REQUIRE(matrix, error);
    MS_REQUIRE(out, error);
    MS_REQUIRE(plan, error);
    if (out->location != MS_DEVICE)
        return ms_fail(error, MS_ERROR_ARGUMENT, "a plan writes to a buffer on the device");
    ms_call call;
    MS_TRY(ms_plan_begin(&call, matrix->context, (ms_operands){.read = {matrix}}, error));
    ms_status status = slice_into(&call, matrix, selection, options, out);
    if (status == MS_OK)
        status = ms_matrix_hold_for_plan(&call, matrix);
    return ms_call_end(&call, status == MS_OK ? ms_plan_finish(&call, "slice", plan) : status);
}
