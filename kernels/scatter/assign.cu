// Assignment: into a dense block a thread to a cell, and into a CSR block a warp to a row.
#include "kernels/common/device_wide.cuh"
#include "kernels/common/transform.cuh"

namespace ms {
namespace {

// The flag is in host memory, so a block raises it once at most.
__global__ void find_out_of_range(const __grid_constant__ ms_fit_job job, Divisor cols, int width) {
    const ms_dense &all = job.values;
    bool out_of_range = false;
    for (int64_t k = thread_index(); k < all.rows * all.cols; k += thread_count()) {
        const Quotient at = cols.divide(k);
        const auto bits =
            read_bits<uint64_t>(all.values, width, at.whole * all.row_stride + at.rest);
        out_of_range |= !ms_range_holds(&job.range, decode<double>(bits, all.dtype));
    }
    if (__syncthreads_or(out_of_range) && threadIdx.x == 0)
        *job.out_of_range = 1;
}

__global__ void assign_cells(const __grid_constant__ ms_assign_job job, Divisor cols, int width) {
    for (int64_t k = thread_index(); k < job.rows.count * job.cols.count; k += thread_count()) {
        const Quotient at = cols.divide(k);
        const int64_t row = ms_axis_given(&job.rows, at.whole) - job.block.first_row;
        const uint64_t bits =
            job.source.block_count == 0
                ? job.constant
                : read_bits<uint64_t>(ms_view_row(&job.source, at.whole, width).values, width,
                                      at.rest);
        ms_bits_store(job.block.values, width,
                      row * job.block.row_stride + ms_axis_given(&job.cols, at.rest), bits);
    }
}

// The warp's lanes whose old entry, from `first` on, stays.
__device__ unsigned staying_lanes(const ms_assign_job &job, const ms_merge_rows &rows,
                                  int64_t first) {
    const int64_t k = first + lane_index();
    return __ballot_sync(all_lanes,
                         k < rows.old.length &&
                             !ms_merge_replaces(&job, &rows, ms_row_column(&rows.old, int(k))));
}

__global__ void count_merged(const __grid_constant__ ms_assign_job job) {
    const int64_t r = thread_index() / warp_size;
    if (r >= job.block_rows)
        return;
    const ms_merge_rows rows = ms_merge_row(&job, r);
    int64_t count = rows.position >= 0 ? rows.source.length : rows.old.length;
    for (int64_t first = 0; rows.position >= 0 && first < rows.old.length; first += warp_size)
        count += __popc(staying_lanes(job, rows, first));
    if (lane_index() == 0)
        job.offsets[r] = count;
}

// An entry's place is the number of staying and of new entries to its left. The warp takes the old
// entries 32 at a time, and with each batch the new ones that lie before its end.
__global__ void write_merged(const __grid_constant__ ms_assign_job job, int width) {
    const int64_t r = thread_index() / warp_size;
    if (r <= job.block_rows && lane_index() == 0)
        static_cast<int64_t *>(job.out.offsets)[r] = job.offsets[r];
    if (r >= job.block_rows)
        return;
    const ms_merge_rows rows = ms_merge_row(&job, r);
    const auto new_before = [&](int64_t column) {
        return rows.source.length > 0 ? ms_row_rank(&rows.source, ms_axis_rank(&job.cols, column))
                                      : 0;
    };
    const auto write = [&](int64_t place, int64_t column, const ms_row &from, int64_t k) {
        ms_index_store(job.out.columns, job.out.column_width, place, column);
        ms_bits_store(job.out.values, width, place, ms_bits_load(from.values, width, k));
    };
    int64_t stayed = job.offsets[r], new_begin = 0;
    for (int64_t first = 0; first == 0 || first < rows.old.length; first += warp_size) {
        const unsigned staying = staying_lanes(job, rows, first);
        const auto stayed_before = [&](int64_t k) {
            return stayed + __popcll(staying & ((uint64_t{1} << (k - first)) - 1));
        };
        const int64_t k = first + lane_index(), next = first + warp_size;
        if (staying >> lane_index() & 1) {
            const int column = ms_row_column(&rows.old, int(k));
            write(stayed_before(k) + new_before(column), column, rows.old, k);
        }
        const int64_t new_end = next < rows.old.length
                                    ? new_before(ms_row_column(&rows.old, int(next)))
                                    : rows.source.length;
        for (int64_t s = new_begin + lane_index(); s < new_end; s += warp_size) {
            const int64_t column = ms_axis_given(&job.cols, ms_row_column(&rows.source, int(s)));
            write(stayed_before(ms_row_rank(&rows.old, column)) + s, column, rows.source, s);
        }
        stayed += __popc(staying);
        new_begin = new_end;
    }
}

} // namespace
} // namespace ms

using namespace ms;

cudaError_t ms_launch_fit(const ms_gpu *gpu, const ms_fit_job *job) {
    const ms_dense &all = job->values;
    return launch(*gpu, find_out_of_range, grid_for_loop(*gpu, all.rows * all.cols), *job,
                  Divisor(all.cols), ms_width(all.dtype));
}

cudaError_t ms_launch_assign(const ms_gpu *gpu, const ms_assign_job *job) {
    return launch(*gpu, assign_cells, grid_for_loop(*gpu, job->rows.count * job->cols.count), *job,
                  Divisor(job->cols.count), ms_width(job->source.dtype));
}

int64_t ms_merge_count_workspace(const ms_assign_job *job) {
    Arena arena(nullptr);
    const Scan scan(arena, job->block_rows);
    return arena.bytes();
}

cudaError_t ms_launch_merge_count(const ms_gpu *gpu, const ms_assign_job *job) {
    Arena arena(gpu->workspace);
    MS_CUDA_TRY(launch(*gpu, count_merged, grid_over(job->block_rows * warp_size), *job));
    return Scan(arena, job->block_rows).run(*gpu, job->offsets, job->total);
}

cudaError_t ms_launch_merge(const ms_gpu *gpu, const ms_assign_job *job) {
    return launch(*gpu, write_merged, grid_over((job->block_rows + 1) * warp_size), *job,
                  ms_width(job->source.dtype));
}
