// Sorting a list of indices that the device can hold in its registers all at once.
#pragma once

#include "kernels/common/primitives.cuh"

namespace ms {

// Sorts the positions of an axis by their indices, stably, in one launch. A bad index counts as the
// axis's length.
class ResidentSort {
public:
    ResidentSort(Arena &arena, int64_t count);

    static bool any_gpu_holds(int64_t count);
    static bool holds(const ms_gpu &gpu, int64_t count);

    // Indices and positions end up in `keys` and `items`. `spare` has room for a pair of each.
    cudaError_t run(const ms_gpu &gpu, const ms_axis &indices, int bits, uint32_t *keys,
                    uint32_t *items, void *spare) const;

private:
    uint16_t *counts_;
    uint32_t *sums_;
};

} // namespace ms
