#include "matrix/chores.h"

ms_status ms_reindex(ms_call *call, const ms_reindex_job *reindex) {
    if (reindex->count == 0)
        return MS_OK;
    ms_job job = {.kind = MS_JOB_REINDEX, .reindex = *reindex};
    return ms_call_run(call, &job, reindex->count * (reindex->from_width + reindex->to_width));
}

ms_status ms_clear(ms_call *call, void *values, int64_t count, ms_dtype dtype) {
    if (count == 0)
        return MS_OK;
    ms_job job = {.kind = MS_JOB_ASSIGN,
                  .assign = {.block = {.values = values, .row_stride = 1},
                             .rows = ms_axis_range(0, count, count),
                             .cols = ms_axis_range(0, 1, 1),
                             .source = {.dtype = dtype}}};
    return ms_call_run(call, &job, count * ms_width(dtype));
}
