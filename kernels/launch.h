/* The kernels, behind C launchers. backend/job.h says what each job computes. A launcher enqueues
 * and returns: it never allocates and never waits. */
#pragma once

#include "backend/job.h"

#include <cuda_runtime_api.h>

#ifdef __cplusplus
extern "C" {
#endif

/* No kernel that opts in to more shared memory declares more than this itself. */
enum { MS_STATIC_SHARED_BYTES = 1024 };

/* Where to launch. */
typedef struct {
    cudaStream_t stream;
    int processors;
    int shared_bytes; /* the most dynamic shared memory that a block can have */
    void *workspace;  /* the job's */
} ms_gpu;

#define MS_DECLARE_LAUNCHER(KIND, name, arguments, layouts)                                        \
    cudaError_t ms_launch_##name(const ms_gpu *gpu, const ms_##arguments##_job *job);
MS_KERNEL_JOBS(MS_DECLARE_LAUNCHER)

/* The products that have a kernel of ours. */
bool ms_is_vector_product(const ms_product_job *job);
cudaError_t ms_launch_vector_product(const ms_gpu *gpu, const ms_product_job *job);

/* The bytes of workspace, for the jobs that need any. */
int64_t ms_check_workspace(void);
int64_t ms_count_entries_workspace(const ms_slice_csr_job *job);
int64_t ms_slice_csr_workspace(const ms_slice_csr_job *job);
int64_t ms_slice_workspace(const ms_slice_job *job);
int64_t ms_scan_workspace(int64_t count); /* for COUNT_WORDS and COUNT_PACKED of so many rows */
int64_t ms_reduce_workspace(const ms_reduce_job *job);
int64_t ms_sort_points_workspace(const ms_sort_points_job *job);
int64_t ms_assign_workspace(const ms_assign_job *job);
int64_t ms_merge_count_workspace(const ms_assign_job *job);
int64_t ms_merge_workspace(const ms_assign_job *job);
int64_t ms_transpose_csr_workspace(const ms_transpose_csr_job *job);
int64_t ms_vector_product_workspace(const ms_product_job *job);
int64_t ms_scatter_workspace(const ms_scatter_job *job);
int64_t ms_graph_workspace(const ms_graph_job *job);

#ifdef __cplusplus
}
#endif
