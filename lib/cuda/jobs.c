/* Handing each job to its launcher. */
#include "cuda/vendor.h"

ms_status ms_cuda_size_workspace(ms_device *device, ms_job *job, ms_error *error) {
    int64_t *bytes = &job->workspace_bytes;
    *bytes = 0;
    switch (job->kind) {
    case MS_JOB_COUNT_ENTRIES: *bytes = ms_count_entries_workspace(&job->slice_csr); break;
    case MS_JOB_SLICE_CSR: *bytes = ms_slice_csr_workspace(&job->slice_csr); break;
    case MS_JOB_CHECK: *bytes = ms_check_workspace(); break;
    case MS_JOB_SLICE: *bytes = ms_slice_workspace(&job->slice); break;
    case MS_JOB_COUNT_WORDS: *bytes = ms_scan_workspace(job->pack.rows); break;
    case MS_JOB_COUNT_PACKED: *bytes = ms_scan_workspace(job->unpack.rows.count); break;
    case MS_JOB_REDUCE: *bytes = ms_reduce_workspace(&job->reduce); break;
    case MS_JOB_SORT_POINTS: *bytes = ms_sort_points_workspace(&job->sort_points); break;
    case MS_JOB_ASSIGN: *bytes = ms_assign_workspace(&job->assign); break;
    case MS_JOB_MERGE: *bytes = ms_merge_workspace(&job->assign); break;
    case MS_JOB_MERGE_COUNT: *bytes = ms_merge_count_workspace(&job->assign); break;
    case MS_JOB_TRANSPOSE_CSR: *bytes = ms_transpose_csr_workspace(&job->transpose_csr); break;
    case MS_JOB_SCATTER: *bytes = ms_scatter_workspace(&job->scatter); break;
    case MS_JOB_GRAPH: *bytes = ms_graph_workspace(&job->graph); break;
    case MS_JOB_PRODUCT:
        if (ms_is_vector_product(&job->product))
            *bytes = ms_vector_product_workspace(&job->product);
        else if (job->product.left.layout == MS_LAYOUT_CSR)
            return ms_cusparse_size(ms_cuda_of(device), &job->product, bytes, error);
        break;
    default: break;
    }
    return MS_OK;
}

#define LAUNCH(KIND, name, arguments, layouts)                                                     \
    case MS_JOB_##KIND: return ms_launch_##name(gpu, &job->arguments);

static cudaError_t launch(const ms_gpu *gpu, const ms_job *job) {
    switch (job->kind) {
        MS_KERNEL_JOBS(LAUNCH)
    case MS_JOB_PRODUCT: return ms_launch_vector_product(gpu, &job->product);
    default: return cudaErrorInvalidValue;
    }
}

ms_status ms_cuda_run(ms_device *device, const ms_job *job, ms_error *error) {
    ms_cuda *cuda = ms_cuda_of(device);
    if (job->kind == MS_JOB_PRODUCT && !ms_is_vector_product(&job->product))
        return job->product.left.layout == MS_LAYOUT_CSR
                   ? ms_cusparse_multiply(cuda, &job->product, job->workspace, error)
                   : ms_cublas_multiply(cuda, &job->product, error);
    const ms_gpu gpu = ms_cuda_gpu(cuda, job->workspace);
    return ms_cuda_check(launch(&gpu, job), "launch a kernel", error);
}
