// Sums over rows and over columns. A team takes a row: one warp, or a whole block where rows are
// long. A row's sum is therefore taken in the same order on every run.
#include "kernels/common/candidates.cuh"
#include "kernels/common/column_chains.cuh"
#include "kernels/common/transform.cuh"

namespace ms {
namespace {

constexpr int lane_candidates = 4;

// With this many blocks on each multiprocessor, a batch of 4,096 rows is summed in one wave.
constexpr int resident_blocks = 4;

// From this many entries in a row, it keeps a block busy.
constexpr float entries_for_a_block = 8 * block_threads * lane_candidates;

// The width is tested outside the loop: a load behind a branch of its own would wait for the last.
template <class Bits>
__device__ void read_together(const void *values, int width, const int (&places)[lane_candidates],
                              Bits (&bits)[lane_candidates]) {
    const auto read = [&](auto item) {
#pragma unroll
        for (int k = 0; k < lane_candidates; k++)
            bits[k] = Bits(__ldg(static_cast<const decltype(item) *>(values) + places[k]));
    };
    if (width == 4)
        read(uint32_t{});
    else if (width == 2)
        read(uint16_t{});
    else if (width == 8)
        read(uint64_t{});
    else
        read(uint8_t{});
}

// Calls `function` with this thread's share of its team's row, a few candidates at a time. Unless
// it `needs_keys`, a sparse row's columns are not read, and stand as the first one selected.
template <class Function>
__device__ void walk_row(const ms_region &region, int width, int team, int64_t i, bool needs_keys,
                         Function function) {
    const Candidates row(region, i, width);
    const bool dense = row.column_width == 0;
    for (int64_t first = threadIdx.x % team; first < row.count; first += lane_candidates * team) {
        int places[lane_candidates], keys[lane_candidates];
        uint64_t bits[lane_candidates];
#pragma unroll
        for (int k = 0; k < lane_candidates; k++) {
            const int position = int(ms_min(first + k * team, row.count - 1));
            places[k] = row.first_entry + row.direction * position;
            keys[k] = dense ? position : int(region.cols.start);
        }
        if (dense) {
#pragma unroll
            for (int k = 0; k < lane_candidates; k++) {
                const int column = int(ms_axis_at(&region.cols, keys[k]));
                places[k] = max(column, 0);
                keys[k] = column < 0 ? -1 : keys[k];
            }
        } else if (needs_keys) {
            read_together(row.columns, row.column_width, places, keys);
        }
        read_together(row.values, width, places, bits);
        Candidate candidates[lane_candidates];
#pragma unroll
        for (int k = 0; k < lane_candidates; k++)
            candidates[k] = {bits[k], first + k * team < row.count ? keys[k] : -1, dense};
        function(candidates);
    }
}

// How often the region selects each candidate.
__device__ void count_positions(const ms_region &region,
                                const Candidate (&candidates)[lane_candidates],
                                int (&counts)[lane_candidates]) {
    const bool dense = candidates[0].dense, listed = !dense && region.cols.list;
    int keys[lane_candidates];
    for (int k = 0; k < lane_candidates; k++) {
        keys[k] = candidates[k].key;
        counts[k] =
            !listed && keys[k] >= 0 && (dense || ms_range_position(&region.cols, keys[k]) >= 0);
    }
    if (listed)
        find_listed(region.map, keys, [&](int k, int) { counts[k]++; });
}

__global__ void __launch_bounds__(block_threads, resident_blocks)
    sum_rows(const __grid_constant__ ms_sum_job job, const __grid_constant__ AnyTransform transform,
             int team) {
    __shared__ double warp_sums[block_threads / warp_size];
    const int64_t i = thread_index() / team;
    if (i >= job.region.rows.count)
        return;
    double sum = 0;
    const bool selective = job.region.cols.list || job.region.cols.step != 1;
    walk_row(job.region, transform.from_width, team, i, selective, [&](const auto &candidates) {
        int counts[lane_candidates];
        count_positions(job.region, candidates, counts);
#pragma unroll
        for (int k = 0; k < lane_candidates; k++)
            if (counts[k] > 0)
                sum += counts[k] * transform.value(candidates[k].bits, i, 0);
    });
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
    const auto add = [&](int j, double value) {
        const double deviation = job.centers ? value - job.centers[j] : 0;
        atomicAdd(job.sums + j, job.centers ? deviation * deviation : value);
        if (job.counts)
            atomicAdd(job.counts + j, 1.0);
    };
    walk_row(job.region, transform.from_width, team, i, true, [&](const auto &candidates) {
#pragma unroll
        for (const Candidate &candidate : candidates)
            candidate.for_each_position(
                job.region, [&](int j) { add(j, transform.value(candidate.bits, i, j)); });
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
