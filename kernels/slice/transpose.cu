// Transposition, which moves bits and so serves every value type.
#include "kernels/common/device_wide.cuh"

namespace ms {
namespace {

constexpr int tile_edge = warp_size, tile_rows_at_once = block_threads / tile_edge;

// A block transposes a square tile in shared memory, so that both its loads and its stores run
// along rows. The odd pitch puts a column of the tile in 32 different banks.
template <class Bits>
__global__ void turn_tiles(const __grid_constant__ ms_slice_job job, DenseRows rows,
                           Divisor tiles_across) {
    __shared__ Bits tile[tile_edge][tile_edge + 1];
    const ms_region &region = job.region;
    const Quotient at = tiles_across.divide(blockIdx.x);
    const int64_t top = at.whole * tile_edge, left = at.rest * tile_edge;
    const int x = lane_index();
    for (int y = threadIdx.x / tile_edge; y < tile_edge; y += tile_rows_at_once) {
        if (top + y < region.rows.count && left + x < region.cols.count) {
            const char *row = rows.at(region.matrix, ms_axis_given(&region.rows, top + y));
            tile[y][x] = __ldg(reinterpret_cast<const Bits *>(row) + region.cols.start + left + x);
        }
    }
    __syncthreads();
    for (int y = threadIdx.x / tile_edge; y < tile_edge; y += tile_rows_at_once)
        if (left + y < region.cols.count && top + x < region.rows.count)
            static_cast<Bits *>(job.out)[(left + y) * job.out_stride + top + x] = tile[x][y];
}

// CSR is turned by a stable sort of its entries by column.
__global__ void list_entries(const ms_transpose_csr_job job, uint32_t *columns, uint32_t *entries) {
    for (int64_t k = thread_index(); k < job.nnz; k += thread_count()) {
        columns[k] = read_column(job.block.columns, job.block.column_width, int(k));
        entries[k] = uint32_t(k);
    }
}

__global__ void write_turned(const ms_transpose_csr_job job, const uint32_t *columns,
                             const uint32_t *entries, int width) {
    const ms_block_view &from = job.block, &to = job.out;
    for (int64_t column = thread_index(); column <= job.cols; column += thread_count())
        static_cast<int64_t *>(to.offsets)[column] = ms_lower_bound(columns, 4, 0, job.nnz, column);
    for (int64_t k = thread_index(); k < job.nnz; k += thread_count()) {
        const int64_t next_row = ms_lower_bound(from.offsets, from.offset_width, 0, job.rows,
                                                from.first_entry + entries[k] + 1);
        ms_index_store(to.columns, to.column_width, k, next_row - 1);
        ms_bits_store(to.values, width, k, read_bits<uint64_t>(from.values, width, entries[k]));
    }
}

Sort<uint32_t> plan_sort(const ms_transpose_csr_job &job, Arena &arena) {
    return {arena, job.nnz, ms_bit_width(job.cols - 1)};
}

} // namespace
} // namespace ms

using namespace ms;

cudaError_t ms_launch_transpose(const ms_gpu *gpu, const ms_slice_job *job) {
    const Divisor across(ms_divide_up(job->region.cols.count, tile_edge));
    const Grid grid{ms_divide_up(job->region.rows.count, tile_edge) * across.value()};
    return with_width(ms_width(job->region.matrix.dtype), [&](auto bits) {
        return launch(*gpu, turn_tiles<decltype(bits)>, grid, *job, DenseRows(job->region.matrix),
                      across);
    });
}

int64_t ms_transpose_csr_workspace(const ms_transpose_csr_job *job) {
    Arena arena(nullptr);
    plan_sort(*job, arena);
    return arena.bytes();
}

cudaError_t ms_launch_transpose_csr(const ms_gpu *gpu, const ms_transpose_csr_job *job) {
    Arena arena(gpu->workspace);
    Sort<uint32_t> sort = plan_sort(*job, arena);
    const Grid grid = grid_for_loop(*gpu, ms_max(job->nnz, job->cols + 1));
    MS_CUDA_TRY(launch(*gpu, list_entries, grid, *job, sort.keys[0], sort.items[0]));
    MS_CUDA_TRY(sort.run(*gpu));
    return launch(*gpu, write_turned, grid, *job, sort.keys[0], sort.items[0],
                  ms_width(job->dtype));
}
