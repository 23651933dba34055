/* Handing each job to its launcher. */
#include "cuda/vendor.h"

ms_status ms_cuda_size_workspace(ms_device *device, ms_job *job, ms_error *error) {
    int64_t *bytes = &job->workspace_bytes;
    *bytes = 0;
    switch (job->kind) {
    case MS_JOB_COUNT: *bytes = ms_count_workspace(&job->pack); break;
    case MS_JOB_PACK: *bytes = ms_pack_workspace(&job->pack); break;
    case MS_JOB_CHECK: *bytes = ms_check_workspace(); break;
    case MS_JOB_MERGE_COUNT: *bytes = ms_merge_count_workspace(&job->assign); break;
    case MS_JOB_FLIP: *bytes = ms_flip_workspace(&job->flip); break;
    case MS_JOB_SCATTER: *bytes = ms_scatter_workspace(&job->scatter); break;
    case MS_JOB_GRAPH: *bytes = ms_graph_workspace(&job->graph); break;
    case MS_JOB_PRODUCT:
        if (job->product.left.offsets)
            return ms_cusparse_size(ms_cuda_of(device), &job->product, bytes, error);
        break;
    default: break;
    }
    return MS_OK;
}

static cudaError_t launch(const ms_gpu *gpu, const ms_job *job) {
    switch (job->kind) {
    case MS_JOB_SLICE: return ms_launch_slice(gpu, &job->slice);
    case MS_JOB_TRANSPOSE: return ms_launch_transpose(gpu, &job->slice);
    case MS_JOB_LOOKUP: return ms_launch_lookup(gpu, &job->slice);
    case MS_JOB_COUNT: return ms_launch_count(gpu, &job->pack, job->workspace);
    case MS_JOB_PACK: return ms_launch_pack(gpu, &job->pack, job->workspace);
    case MS_JOB_SUM_ROWS: return ms_launch_sum_rows(gpu, &job->sum);
    case MS_JOB_SUM_COLUMNS: return ms_launch_sum_columns(gpu, &job->sum);
    case MS_JOB_MAP_COLUMNS: return ms_launch_map_columns(gpu, &job->map);
    case MS_JOB_REINDEX: return ms_launch_reindex(gpu, &job->reindex);
    case MS_JOB_CHECK: return ms_launch_check(gpu, &job->check, job->workspace);
    case MS_JOB_FIT: return ms_launch_fit(gpu, &job->fit);
    case MS_JOB_ASSIGN: return ms_launch_assign(gpu, &job->assign);
    case MS_JOB_MERGE_COUNT: return ms_launch_merge_count(gpu, &job->assign, job->workspace);
    case MS_JOB_MERGE: return ms_launch_merge(gpu, &job->assign);
    case MS_JOB_FLIP: return ms_launch_flip(gpu, &job->flip, job->workspace);
    case MS_JOB_SCATTER: return ms_launch_scatter(gpu, &job->scatter, job->workspace);
    case MS_JOB_CBOW_START: return ms_launch_cbow_start(gpu, &job->cbow);
    case MS_JOB_CBOW: return ms_launch_cbow(gpu, &job->cbow);
    case MS_JOB_GRAPH: return ms_launch_graph(gpu, &job->graph, job->workspace);
    default: return cudaErrorInvalidValue;
    }
}

ms_status ms_cuda_run(ms_device *device, const ms_job *job, ms_error *error) {
    ms_cuda *cuda = ms_cuda_of(device);
    if (job->kind == MS_JOB_PRODUCT)
        return job->product.left.offsets
                   ? ms_cusparse_multiply(cuda, &job->product, job->workspace, error)
                   : ms_cublas_multiply(cuda, &job->product, error);
    const ms_gpu gpu = ms_cuda_gpu(cuda);
    return ms_cuda_check(launch(&gpu, job), "launch a kernel", error);
}
