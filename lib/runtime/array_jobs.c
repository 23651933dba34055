#include "runtime/array_jobs.h"

ms_status ms_reindex(ms_call *call, const ms_reindex_job *reindex) {
    if (reindex->count == 0)
        return MS_OK;
    ms_job job = {.kind = MS_JOB_REINDEX, .reindex = *reindex};
    return ms_call_run(call, &job, reindex->count * (reindex->from_width + reindex->to_width));
}

ms_status ms_clear(ms_call *call, void *values, int64_t count, ms_dtype dtype) {
    if (count == 0)
        return MS_OK;
    ms_job job = ms_clear_job(values, count, dtype);
    return ms_call_run(call, &job, count * ms_width(dtype));
}

ms_job ms_copy_job(const ms_block_view *block, ms_dtype dtype, const ms_dense *out) {
    return (ms_job){.kind = MS_JOB_SLICE,
                    .slice = {.out = out->values,
                              .out_stride = out->row_stride,
                              .transform = {.from = dtype, .to = out->dtype},
                              .region = {.rows = ms_axis_range(0, out->rows, out->rows),
                                         .cols = ms_axis_range(0, out->cols, out->cols),
                                         .matrix = ms_view_of_block(block, out->cols, dtype)}}};
}
