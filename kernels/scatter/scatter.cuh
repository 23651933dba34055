// The two ways to scatter. scatter.cu chooses between them.
#pragma once

#include "kernels/common/primitives.cuh"

namespace ms {

// Neighbouring values of a row, which one thread moves as one word.
template <class Value, int count>
struct Unit {
    static constexpr int bytes = sizeof(Value) * count;
    using Word = std::conditional_t<
        bytes == 16, uint4,
        std::conditional_t<bytes == 8, unsigned long long,
                           std::conditional_t<bytes == 4, unsigned,
                                              std::conditional_t<bytes == 2, uint16_t, uint8_t>>>>;

    __device__ static Unit of(Word word) {
        Unit unit;
        memcpy(&unit, &word, bytes);
        return unit;
    }

    __device__ Word word() const {
        Word word;
        memcpy(&word, this, bytes);
        return word;
    }

    Value values[count];
};

// The bytes that every row of the table and of the updates is a multiple of, and starts at one of.
inline int common_alignment(const ms_scatter_job &job) {
    const int width = ms_width(job.table.dtype);
    return ms_alignment(job.table.alignment | job.table.cols * width | job.update_stride * width |
                        reinterpret_cast<intptr_t>(job.updates));
}

// Adds or subtracts values of 4 or 8 bytes, in a table of fewer than 2^32 - 1 of them.
cudaError_t scatter_by_atomics(const ms_gpu &gpu, const ms_scatter_job &job);

// Does any job, with the same bits on every run.
cudaError_t scatter_by_folding(const ms_gpu &gpu, const ms_scatter_job &job, void *workspace);
int64_t folding_workspace(const ms_scatter_job &job);

} // namespace ms
