/* The kernels, behind C launchers. base/job.h says what each job computes. A launcher enqueues and
 * returns: it never allocates and never waits. */
#ifndef MS_KERNELS_LAUNCH_H
#define MS_KERNELS_LAUNCH_H

#include "base/job.h"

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
} ms_gpu;

cudaError_t ms_launch_slice(const ms_gpu *gpu, const ms_slice_job *job);
cudaError_t ms_launch_lookup(const ms_gpu *gpu, const ms_slice_job *job);
cudaError_t ms_launch_transpose(const ms_gpu *gpu, const ms_slice_job *job);
cudaError_t ms_launch_sum_rows(const ms_gpu *gpu, const ms_sum_job *job);
cudaError_t ms_launch_sum_columns(const ms_gpu *gpu, const ms_sum_job *job);
cudaError_t ms_launch_map_columns(const ms_gpu *gpu, const ms_map_job *job);
cudaError_t ms_launch_reindex(const ms_gpu *gpu, const ms_reindex_job *job);
cudaError_t ms_launch_check(const ms_gpu *gpu, const ms_check_job *job, void *workspace);
cudaError_t ms_launch_fit(const ms_gpu *gpu, const ms_fit_job *job);
cudaError_t ms_launch_assign(const ms_gpu *gpu, const ms_assign_job *job);
cudaError_t ms_launch_merge(const ms_gpu *gpu, const ms_assign_job *job);
cudaError_t ms_launch_cbow_start(const ms_gpu *gpu, const ms_cbow_job *job);
cudaError_t ms_launch_cbow(const ms_gpu *gpu, const ms_cbow_job *job);

cudaError_t ms_launch_count(const ms_gpu *gpu, const ms_pack_job *job, void *workspace);
cudaError_t ms_launch_pack(const ms_gpu *gpu, const ms_pack_job *job, void *workspace);
cudaError_t ms_launch_merge_count(const ms_gpu *gpu, const ms_assign_job *job, void *workspace);
cudaError_t ms_launch_flip(const ms_gpu *gpu, const ms_flip_job *job, void *workspace);
cudaError_t ms_launch_scatter(const ms_gpu *gpu, const ms_scatter_job *job, void *workspace);
cudaError_t ms_launch_graph(const ms_gpu *gpu, const ms_graph_job *job, void *workspace);

/* The bytes of each of those workspaces. */
int64_t ms_check_workspace(void);
int64_t ms_count_workspace(const ms_pack_job *job);
int64_t ms_pack_workspace(const ms_pack_job *job);
int64_t ms_merge_count_workspace(const ms_assign_job *job);
int64_t ms_flip_workspace(const ms_flip_job *job);
int64_t ms_scatter_workspace(const ms_scatter_job *job);
int64_t ms_graph_workspace(const ms_graph_job *job);

#ifdef __cplusplus
}
#endif

#endif
