#include "ops/slice/dense.h"

#include "base/arrays.h"
#include "matrix/access/dense_output.h"
#include "ops/slice/csr.h"

typedef struct {
    ms_query query;
    const ms_dense *out;
} slice_state;

static ms_status slice_part(ms_call *call, const ms_part *part, void *state) {
    const slice_state *work = state;
    const ms_dense out = ms_dense_rows(work->out, part->first, part->rows.count);
    ms_job job;
    job.kind = MS_JOB_SLICE;
    job.slice.out = out.values;
    job.slice.out_stride = out.row_stride;
    job.slice.normalization = work->query.normalization;
    ms_query_region(&work->query, part, &job.slice.region, &job.slice.transform);
    return ms_call_run(
        call, &job, out.rows * out.cols * ms_width(out.dtype) + ms_region_bytes(&job.slice.region));
}

static ms_status slice_rows(ms_call *call, int64_t first, const ms_dense *out, const void *query) {
    slice_state work = {ms_query_rows(query, first, out->rows), out};
    return ms_for_each_part(call, work.query.matrix, &work.query.rows, MS_JOB_SLICE, slice_part,
                            &work);
}

ms_status ms_slice_dense(ms_call *call, const ms_query *query, ms_matrix **result) {
    const ms_block_shape shape =
        ms_dense_shape(query->rows.count, query->cols.count, query->transform.to);
    return ms_dense_output_matrix(call, &shape, slice_rows, query, result);
}

ms_status ms_slice_to_buffer(ms_call *call, const ms_query *query, const ms_dense *out) {
    call->conversion =
        query->matrix->layout == MS_DENSE ? MS_CONVERTS_NOTHING : MS_CONVERTS_TO_DENSE;
    if (!ms_matrix_overlaps(query->matrix, out))
        return ms_dense_output_into(call, out, slice_rows, query);
    ms_matrix *result = NULL;
    MS_TRY(ms_slice_dense(call, query, &result));
    const ms_query all = ms_query_all(result, out->dtype);
    return ms_dense_output_into(call, out, slice_rows, &all);
}

ms_status ms_slice_alike(ms_call *call, const ms_query *query, ms_matrix **result) {
    return query->matrix->layout == MS_DENSE ? ms_slice_dense(call, query, result)
                                             : ms_slice_csr(call, query, false, result);
}

ms_status ms_matrix_copy(ms_call *call, ms_matrix *matrix, ms_matrix **copy) {
    const ms_query all = ms_query_all(matrix, matrix->dtype);
    return ms_slice_alike(call, &all, copy);
}
