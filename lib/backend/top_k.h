/* The job TOP_K, and the order in which both backends rank a row's cells. */
#pragma once

#include "backend/region.h"
#include "base/random.h"

/* For each row i: the positions and the transformed values of its k first cells that are not zero,
 * padded with -1 and 0, and how many there are. Cells are in falling order of ms_value_rank, and
 * then in rising order of their positions. To `sample`, the k are chosen by ms_sample_rank in the
 * same way, and then put in that order. A row or a column that is a bad index has no cells. */
typedef struct {
    ms_region region;
    ms_transform transform; /* it leaves zeros as they are */
    ms_normalization normalization;
    int64_t k;
    bool sample;
    uint64_t seed;
    int64_t first_row; /* of the region, in the whole result */

    void *positions, *values, *lengths;
    int64_t position_stride, value_stride;
    int position_width, length_width;
} ms_top_k_job;

MS_INLINE uint64_t ms_sign_bit(ms_dtype dtype) {
    return dtype == MS_U8 || dtype == MS_U16 ? 0 : (uint64_t)1 << (8 * ms_width(dtype) - 1);
}

/* An unsigned number as wide as the value, which rises with it. NaN is below all others. */
MS_INLINE uint64_t ms_value_rank(uint64_t bits, ms_dtype dtype) {
    const uint64_t sign = ms_sign_bit(dtype);
    if (!ms_is_floating(dtype))
        return bits ^ sign;
    const int fraction_bits = dtype == MS_F64   ? 52
                              : dtype == MS_F32 ? 23
                              : dtype == MS_F16 ? 10
                                                : 7;
    const uint64_t infinity = (sign - 1) >> fraction_bits << fraction_bits;
    return (bits & (sign - 1)) > infinity ? 0 : bits ^ (bits & sign ? 2 * sign - 1 : sign);
}

MS_INLINE uint64_t ms_value_of_rank(uint64_t rank, ms_dtype dtype) {
    const uint64_t sign = ms_sign_bit(dtype);
    return rank ^ (ms_is_floating(dtype) && !(rank & sign) ? 2 * sign - 1 : sign);
}

MS_INLINE uint64_t ms_sample_key(const ms_top_k_job *job, int64_t i) {
    return ms_draw(ms_hash64(job->seed), job->first_row + i);
}

MS_INLINE uint32_t ms_sample_rank(uint64_t row_key, int32_t position) {
    return (uint32_t)(ms_draw(row_key, position) >> 32);
}

/* Place j of row i of the result. */
MS_INLINE void ms_top_k_store(const ms_top_k_job *job, int64_t i, int64_t j, int64_t position,
                              uint64_t bits) {
    ms_index_store(job->positions, job->position_width, i * job->position_stride + j, position);
    ms_bits_store(job->values, ms_width(job->transform.to), i * job->value_stride + j, bits);
}
