// Usually the updates stay where they are, and only their positions are sorted. But fetching a
// narrow row from its place reads a whole sector or two, so a long list of those goes through the
// sort itself.
#include "kernels/scatter/scatter_sort.cuh"

namespace ms {
namespace {

constexpr int thread_keys = slot_bytes / sizeof(uint32_t);

// `positions` may be null.
__global__ void list_keys(const ms_axis indices, uint32_t *keys, uint32_t *positions) {
    const int64_t first = thread_index() * thread_keys;
    if (first >= indices.count)
        return;
    int64_t rows[thread_keys];
    for (int k = 0; k < thread_keys; k++)
        rows[k] = ms_min(first + k, indices.count - 1);
    resolve(indices, rows);
    const auto key = [&](int k) { return unsigned(rows[k] < 0 ? indices.length : rows[k]); };
    const auto place = unsigned(first);
    *reinterpret_cast<uint4 *>(keys + first) = {key(0), key(1), key(2), key(3)};
    if (positions)
        *reinterpret_cast<uint4 *>(positions + first) = {place, place + 1, place + 2, place + 3};
}

cudaError_t launch_listing(const ms_gpu &gpu, const ms_axis &indices, uint32_t *keys,
                           uint32_t *positions) {
    return launch(gpu, list_keys, grid_over(ms_divide_up(indices.count, thread_keys)), indices,
                  keys, positions);
}

// The bytes of a row if the updates are a long array of words, and else 0.
int carried_bytes(const ms_scatter_job &job) {
    const int64_t bytes = job.table.cols * ms_width(job.table.dtype);
    const bool words = (bytes == 4 || bytes == 8) && job.update_stride == job.table.cols &&
                       reinterpret_cast<uintptr_t>(job.updates) % bytes == 0;
    return words && !ResidentSort::any_gpu_holds(job.indices.count) ? int(bytes) : 0;
}

} // namespace

UpdateSort::UpdateSort(Arena &arena, const ms_scatter_job &job, int padding)
    : job_(job), bits_(ms_bit_width(job.indices.length - (job.indices.fault ? 0 : 1))),
      carried_bytes_(carried_bytes(job)), resident_(arena, job.indices.count),
      positions_(arena, carried_bytes_ ? 0 : job.indices.count, bits_, padding),
      rows_(arena, carried_bytes_ ? job.indices.count : 0, bits_, carried_bytes_, padding) {}

cudaError_t UpdateSort::sort_positions(const ms_gpu &gpu) {
    uint32_t *keys = positions_.keys[0], *items = positions_.items[0];
    if (ResidentSort::holds(gpu, job_.indices.count)) {
        const cudaError_t result =
            resident_.run(gpu, job_.indices, bits_, keys, items, positions_.keys[1]);
        if (result != cudaErrorCooperativeLaunchTooLarge) // a share of the GPU may not hold it
            return result;
    }
    MS_CUDA_TRY(launch_listing(gpu, job_.indices, keys, items));
    return positions_.run(gpu);
}

cudaError_t UpdateSort::run(const ms_gpu &gpu, SortedUpdates *sorted) {
    if (carried_bytes_) {
        *sorted = {rows_.sorted_keys, nullptr, rows_.sorted_items};
        MS_CUDA_TRY(launch_listing(gpu, job_.indices, rows_.keys, nullptr));
        return rows_.run(gpu, job_.updates);
    }
    MS_CUDA_TRY(sort_positions(gpu));
    *sorted = {positions_.keys[0], positions_.items[0], const_cast<void *>(job_.updates)};
    return cudaSuccess;
}

} // namespace ms
