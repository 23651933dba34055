#include "core/decoding.h"

#include "base/arrays.h"
#include "matrix/access/dense_output.h"
#include "matrix/access/host_rows.h"
#include "matrix/access/query.h"

typedef struct {
    ms_query query;
    const ms_dense *out;
} reading;

static ms_status read_part(ms_call *call, const ms_part *part, void *state) {
    const reading *work = state;
    if (!part->view.sparse)
        return ms_fail(call->error, MS_ERROR_STATE, "a part has a dense block");
    const ms_dense out = ms_dense_rows(work->out, part->first, part->rows.count);
    ms_job job = {.kind = MS_JOB_SLICE, .slice = {.out = out.values, .out_stride = out.row_stride}};
    MS_TRY(ms_query_part(call, &work->query, part, &job.slice.region, &job.slice.transform));
    return ms_call_run(call, &job, 0);
}

static ms_status write_rows(ms_call *call, int64_t first, const ms_dense *out, const void *query) {
    reading work = {ms_query_rows(query, first, out->rows), out};
    return ms_for_each_part(call, work.query.matrix, &work.query.rows, MS_JOB_GRAPH, read_part,
                            &work);
}

static ms_status read_rows(ms_call *call, ms_matrix *matrix, const ms_selection *selection,
                           ms_matrix **result) {
    ms_query query;
    ms_matrix *made = NULL;
    MS_TRY(ms_query_resolve(call, matrix, selection, &(ms_slice_options){0}, &query));
    MS_TRY(ms_selector_map_columns(call, &query.cols));
    const ms_block_shape shape = ms_dense_shape(query.rows.count, query.cols.count, matrix->dtype);
    MS_TRY(ms_dense_output_matrix(call, &shape, write_rows, &query, &made));
    return ms_matrix_hand_over(made, result);
}

ms_status read_rows_as_csr(ms_matrix *matrix, const ms_selection *selection, ms_matrix **result,
                           ms_error *error) {
    ms_call call;
    MS_TRY(ms_call_begin(&call, matrix->context, NULL, error));
    return ms_call_end(&call, read_rows(&call, matrix, selection, result));
}

static ms_status read_blocks(ms_call *call, const ms_matrix *matrix, ms_matrix **result) {
    ms_matrix *made = NULL;
    MS_TRY(ms_matrix_begin(call, matrix->cols, matrix->dtype, MS_CSR, &made));
    for (int64_t k = 0; k < matrix->slot_count; k++) {
        ms_block *block = matrix->slots[k].block;
        MS_TRY(ms_block_decode(call, MS_CSR_BLOCKS, &block));
        MS_TRY(ms_matrix_append_shared(call, made, block));
    }
    return ms_matrix_hand_over(made, result);
}

ms_status read_blocks_as_csr(ms_matrix *matrix, ms_matrix **result, ms_error *error) {
    ms_call call;
    MS_TRY(ms_call_begin(&call, matrix->context, NULL, error));
    return ms_call_end(&call, read_blocks(&call, matrix, result));
}
