// Putting a scatter's updates in the order of their rows.
#pragma once

#include "kernels/common/device_wide.cuh"
#include "kernels/scatter/resident_sort.cuh"

namespace ms {

// Rows in order, and the update of each. The updates of one row keep their own order.
struct SortedUpdates {
    uint32_t *keys;        // a bad index has the key just past the table
    const uint32_t *order; // which row of `values` belongs to each key; null for the same
    void *values;
};

class UpdateSort {
public:
    // The keys and the order have room for `padding` more words, which is at least 3.
    UpdateSort(Arena &arena, const ms_scatter_job &job, int padding);

    cudaError_t run(const ms_gpu &gpu, SortedUpdates *sorted);

private:
    cudaError_t sort_positions(const ms_gpu &gpu);

    const ms_scatter_job &job_;
    int bits_, carried_bytes_;
    // Those that the job does not use are of no items.
    ResidentSort resident_;
    Sort<uint32_t> positions_;
    SortedCopy rows_;
};

} // namespace ms
