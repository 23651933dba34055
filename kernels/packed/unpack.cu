// Packed rows to CSR.
//
// A warp takes 256 entries of the result, and decodes the segments that begin among those. A long
// row is therefore shared by many warps, and a warp takes many short ones.
#include "kernels/common/device_wide.cuh"
#include "kernels/packed/segment.cuh"

namespace ms {
namespace {

__global__ void count_lengths(const __grid_constant__ ms_unpack_job job) {
    const int64_t i = thread_index();
    if (i < job.rows.count)
        job.offsets[i] = ms_words_length(ms_view_words(&job.matrix, ms_axis_at(&job.rows, i)));
}

// The row begins at entry `begin` of the result. Its columns rise, even if it is forged.
template <class Bits>
__device__ void write_segment(const ms_unpack_job &job, int64_t i, int number, int64_t begin) {
    const ms_row_words words = ms_view_words(&job.matrix, ms_axis_at(&job.rows, i));
    const ms_packed_row row = ms_packed_row_read(words.words, words.count, sizeof(Bits));
    const PackedEntries entries(row, number, job.matrix.cols);
    int columns[segment_lane_entries];
    Bits values[segment_lane_entries];
    entries.read_columns(columns);
    entries.read_values(job.matrix.dtype, values);
    bool forged = false;
#pragma unroll
    for (int k = 0; k < segment_lane_entries; k++)
        forged |= entries.has(k) && columns[k] < 0;
    forged = __any_sync(all_lanes, forged);
    const int64_t first = begin + entries.first_entry();
#pragma unroll
    for (int k = 0; k < segment_lane_entries; k++) {
        if (!entries.has(k))
            break;
        ms_index_store(job.out.columns, job.out.column_width, first + k,
                       forged ? entries.least_column() + k : columns[k]);
        static_cast<Bits *>(job.out.values)[first + k] = values[k];
    }
}

template <class Bits>
__global__ void unpack_rows(const __grid_constant__ ms_unpack_job job) {
    const int64_t *offsets = job.offsets, origin = offsets[0], rows = job.rows.count;
    for (int64_t i = thread_index(); i <= rows; i += thread_count()) {
        static_cast<int64_t *>(job.out.offsets)[i] = offsets[i] - origin;
        if (job.renumbered && i < rows)
            job.renumbered[i] = ms_renumbered_row(&job, i);
    }
    int64_t at = origin + thread_index() / warp_size * MS_SEGMENT_ENTRIES;
    const int64_t end = ms_min(at + MS_SEGMENT_ENTRIES, origin + job.nnz);
    for (int64_t i = 0; at < end; at = offsets[++i]) {
        if (offsets[i + 1] <= at)
            i = ms_lower_bound(offsets, sizeof *offsets, i + 1, rows, at + 1) - 1;
        const int64_t number = ms_divide_up(at - offsets[i], MS_SEGMENT_ENTRIES);
        if (offsets[i] + number * MS_SEGMENT_ENTRIES < ms_min(offsets[i + 1], end))
            write_segment<Bits>(job, i, int(number), offsets[i] - origin);
    }
}

} // namespace
} // namespace ms

int64_t ms_scan_workspace(int64_t count) {
    ms::Arena arena(nullptr);
    const ms::Scan scan(arena, count);
    return arena.bytes();
}

cudaError_t ms_launch_count_packed(const ms_gpu *gpu, const ms_unpack_job *job) {
    ms::Arena arena(gpu->workspace);
    MS_CUDA_TRY(ms::launch(*gpu, ms::count_lengths, ms::grid_over(job->rows.count), *job));
    return ms::Scan(arena, job->rows.count).run(*gpu, job->offsets, nullptr);
}

cudaError_t ms_launch_unpack(const ms_gpu *gpu, const ms_unpack_job *job) {
    const int64_t threads = ms_divide_up(job->nnz, MS_SEGMENT_ENTRIES) * ms::warp_size;
    return ms::with_width(ms_width(job->matrix.dtype), [&](auto bits) {
        return ms::launch(*gpu, ms::unpack_rows<decltype(bits)>,
                          ms::grid_over(ms_max(threads, job->rows.count)), *job);
    });
}
