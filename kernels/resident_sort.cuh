// Sorting a list of indices that the device can hold in its registers all at once.
#ifndef MS_KERNELS_RESIDENT_SORT_CUH
#define MS_KERNELS_RESIDENT_SORT_CUH

#include "kernels/primitives.cuh"

namespace ms {

// Sorts the positions of an axis by their indices, stably, in one launch. A bad index counts as the
// axis's length.
class ResidentSort {
public:
    ResidentSort(Arena &arena, int64_t count);

    static bool holds(const ms_gpu &gpu, int64_t count);

    // Indices and positions end up in keys[0] and items[0]; the other two arrays are spoiled.
    cudaError_t run(const ms_gpu &gpu, const ms_axis &indices, int bits, uint32_t *const (&keys)[2],
                    uint32_t *const (&items)[2]) const;

private:
    uint32_t *counts_;
};

} // namespace ms

#endif
