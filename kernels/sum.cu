// Sums over rows and over columns. A team takes a row: one warp, or a whole block where rows are
// long. A row's sum is therefore taken in the same order on every run.
#include "kernels/candidates.cuh"
#include "kernels/transform.cuh"

namespace ms {
namespace {

constexpr int lane_candidates = 4;

// From this many entries in a row, it keeps a block busy.
constexpr float entries_for_a_block = 8 * block_threads * lane_candidates;

// Calls `function` with the position and the value of this thread's share of its team's row.
template <class Function>
__device__ void walk_row(const ms_region &region, const AnyTransform &transform, int team,
                         int64_t i, Function function) {
    const Candidates row(region, i, transform.from_width);
    for (int64_t first = threadIdx.x % team; first < row.count; first += lane_candidates * team) {
        Candidate candidates[lane_candidates];
        for (int k = 0; k < lane_candidates; k++)
            candidates[k] = first + k * team < row.count
                                ? row.read(region, int(first + k * team), transform.from_width)
                                : Candidate{0, -1, false};
#pragma unroll
        for (const Candidate &candidate : candidates)
            candidate.for_each_position(
                region, [&](int j) { function(j, transform.value(candidate.bits, i, j)); });
    }
}

__global__ void sum_rows(const __grid_constant__ ms_sum_job job,
                         const __grid_constant__ AnyTransform transform, int team) {
    __shared__ double warp_sums[block_threads / warp_size];
    const int64_t i = thread_index() / team;
    if (i >= job.region.rows.count)
        return;
    double sum = 0;
    walk_row(job.region, transform, team, i, [&](int, double value) { sum += value; });
    sum = warp_sum(sum);
    if (team > warp_size) {
        if (lane_index() == 0)
            warp_sums[threadIdx.x / warp_size] = sum;
        __syncthreads();
        sum = warp_sum(lane_index() < team / warp_size ? warp_sums[lane_index()] : 0);
    }
    if (threadIdx.x % team == 0)
        job.sums[i] = ms_sum_result(&job, sum);
}

__global__ void sum_columns(const __grid_constant__ ms_sum_job job,
                            const __grid_constant__ AnyTransform transform, int team) {
    const int64_t i = thread_index() / team;
    if (i >= job.region.rows.count)
        return;
    walk_row(job.region, transform, team, i, [&](int j, double value) {
        const double deviation = job.centers ? value - job.centers[j] : 0;
        atomicAdd(job.sums + j, job.centers ? deviation * deviation : value);
        if (job.counts)
            atomicAdd(job.counts + j, 1.0);
    });
}

cudaError_t launch_sums(const ms_gpu &gpu, void (*kernel)(ms_sum_job, AnyTransform, int),
                        const ms_sum_job &job) {
    const int team =
        job.region.matrix.mean_row_entries >= entries_for_a_block ? block_threads : warp_size;
    return launch(gpu, kernel, grid_over(job.region.rows.count * team), job,
                  AnyTransform(job.transform), team);
}

} // namespace
} // namespace ms

cudaError_t ms_launch_sum_rows(const ms_gpu *gpu, const ms_sum_job *job) {
    return ms::launch_sums(*gpu, ms::sum_rows, *job);
}

cudaError_t ms_launch_sum_columns(const ms_gpu *gpu, const ms_sum_job *job) {
    return ms::launch_sums(*gpu, ms::sum_columns, *job);
}
