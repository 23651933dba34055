/* A selector as backends see it: no missing or negative bound, no mask. */
#pragma once

#include "base/dtype.h"

/* Where a kernel leaves word of a bad index. It is host memory, so a look at it costs nothing. */
typedef struct {
    int64_t index;
    int32_t raised;   /* set by kernels */
    int32_t reported; /* set by the host; one store clears both flags */
} ms_fault;

/* Position k of the result takes index list[k], or start + k * step if there is no list. */
typedef struct {
    int64_t start, step, count;
    const void *list; /* borrowed */
    int64_t length;   /* of the axis that is selected from */
    ms_fault *fault;  /* set if the list is unchecked, and so may hold negative or bad indices */
    int list_width;   /* 4 or 8 */
} ms_axis;

MS_INLINE ms_axis ms_axis_range(int64_t start, int64_t count, int64_t length) {
    const ms_axis axis = {start, 1, count, NULL, length, NULL, 0};
    return axis;
}

MS_INLINE bool ms_axis_is_run(const ms_axis *axis) {
    return !axis->list && axis->step == 1;
}

/* What position k holds, unchecked. */
MS_INLINE int64_t ms_axis_given(const ms_axis *axis, int64_t k) {
    if (!axis->list)
        return axis->start + k * axis->step;
    return axis->list_width == 4 ? ((const int32_t *)axis->list)[k]
                                 : ((const int64_t *)axis->list)[k];
}

/* The index that `given` stands for, or -1, after raising the fault, if it is outside the axis. */
MS_INLINE int64_t ms_axis_check(const ms_axis *axis, int64_t given) {
    const int64_t index = given < 0 ? given + axis->length : given;
    if ((uint64_t)index < (uint64_t)axis->length)
        return index;
    if (axis->fault) {
#ifdef __CUDA_ARCH__
        axis->fault->index = given;
        axis->fault->raised = 1;
#else
        __atomic_store_n(&axis->fault->index, given, __ATOMIC_RELAXED);
        __atomic_store_n(&axis->fault->raised, 1, __ATOMIC_RELAXED);
#endif
    }
    return -1;
}

MS_INLINE int64_t ms_axis_at(const ms_axis *axis, int64_t k) {
    return ms_axis_check(axis, ms_axis_given(axis, k));
}

/* The positions from `first` on. */
MS_INLINE ms_axis ms_axis_part(const ms_axis *axis, int64_t first, int64_t count) {
    ms_axis part = *axis;
    part.count = count;
    if (axis->list)
        part.list = (const char *)axis->list + first * axis->list_width;
    else
        part.start += first * axis->step;
    return part;
}

/* For an axis whose indices rise: how many of them are below `index`. */
MS_INLINE int64_t ms_axis_rank(const ms_axis *axis, int64_t index) {
    if (axis->list)
        return ms_lower_bound(axis->list, axis->list_width, 0, axis->count, index);
    return index <= axis->start
               ? 0
               : ms_min(ms_divide_up(index - axis->start, axis->step), axis->count);
}

/* For an axis whose indices rise: the position of `index`, or -1. */
MS_INLINE int64_t ms_axis_find(const ms_axis *axis, int64_t index) {
    const int64_t k = ms_axis_rank(axis, index);
    return k < axis->count && ms_axis_at(axis, k) == index ? k : -1;
}

/* For a range of columns, and a column between its ends: the position of that column, or -1. */
MS_INLINE int32_t ms_range_position(const ms_axis *range, int32_t column) {
    const int32_t distance = column - (int32_t)range->start, step = (int32_t)range->step;
    if (step == 1)
        return distance;
    return distance % step == 0 ? distance / step : -1;
}
