/* Sums over rows and over columns. */
#include "cpu/walk.h"

#include <omp.h>

ms_status ms_cpu_sum_rows(const ms_cpu *cpu, const ms_sum_job *job) {
    (void)cpu;
#pragma omp parallel for schedule(guided) if (ms_region_is_large(&job->region))
    for (int64_t i = 0; i < job->region.rows.count; i++) {
        double sum = 0;
        for (ms_walk walk = ms_walk_row(&job->region, i); ms_walk_step(&walk);)
            sum += ms_walk_value(&walk, &job->transform, i);
        job->sums[i] = ms_sum_result(job, sum);
    }
    return MS_OK;
}

static void sum_strip(const ms_sum_job *job, int64_t first, int64_t end) {
    for (int64_t i = 0; i < job->region.rows.count; i++) {
        for (ms_walk walk = ms_walk_positions(&job->region, i, first, end); ms_walk_step(&walk);) {
            const int64_t j = walk.position;
            if (j < first || j >= end)
                continue;
            const double value = ms_walk_value(&walk, &job->transform, i);
            const double deviation = job->centers ? value - job->centers[j] : 0;
            job->sums[j] += job->centers ? deviation * deviation : value;
            if (job->counts)
                job->counts[j] += 1;
        }
    }
}

/* Each thread owns a strip of the columns, so no two add to one sum. */
ms_status ms_cpu_sum_columns(const ms_cpu *cpu, const ms_sum_job *job) {
    (void)cpu;
    const int64_t cols = job->region.cols.count;
    const int64_t strips =
        ms_region_is_large(&job->region) ? ms_min(omp_get_max_threads(), cols) : 1;
#pragma omp parallel for if (strips > 1)
    for (int64_t strip = 0; strip < strips; strip++)
        sum_strip(job, cols * strip / strips, cols * (strip + 1) / strips);
    return MS_OK;
}
