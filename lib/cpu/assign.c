/* Assignment into dense blocks, and merging into CSR ones. */
#include "base/arrays.h"
#include "cpu/jobs.h"

ms_status ms_cpu_fit(const ms_cpu *cpu, const ms_fit_job *job) {
    (void)cpu;
    const ms_dense *all = &job->values;
    for (int64_t i = 0; i < all->rows; i++)
        if (ms_first_out_of_range(ms_dense_rows(all, i, 1).values, all->cols, all->dtype,
                                  &job->range) >= 0)
            *job->out_of_range = 1;
    return MS_OK;
}

ms_status ms_cpu_assign(const ms_cpu *cpu, const ms_assign_job *job) {
    (void)cpu;
    const int width = ms_width(job->source.dtype);
#pragma omp parallel for if (job->rows.count * job->cols.count > MS_PARALLEL_VALUES)
    for (int64_t i = 0; i < job->rows.count; i++) {
        const int64_t begin =
            (ms_axis_given(&job->rows, i) - job->block.first_row) * job->block.row_stride;
        const void *source =
            job->source.block_count > 0 ? ms_view_row(&job->source, i, width).values : NULL;
        for (int64_t j = 0; j < job->cols.count; j++)
            ms_bits_store(job->block.values, width, begin + ms_axis_given(&job->cols, j),
                          source ? ms_bits_load(source, width, j) : job->constant);
    }
    return MS_OK;
}

/* Merges row r into `out` from entry `begin` on, or only counts if there is no `out`. */
static int64_t merge_row(const ms_assign_job *job, int64_t r, const ms_block_view *out,
                         int64_t begin) {
    const int width = ms_width(job->source.dtype);
    const ms_merge_rows rows = ms_merge_row(job, r);
    int64_t end = begin;
    for (int32_t k = 0, s = 0; k < rows.old.length || s < rows.source.length;) {
        const int64_t old_column = k < rows.old.length ? ms_row_column(&rows.old, k) : INT64_MAX;
        const int64_t source_column =
            s < rows.source.length ? ms_axis_given(&job->cols, ms_row_column(&rows.source, s))
                                   : INT64_MAX;
        const bool old = s >= rows.source.length || old_column < source_column;
        const int32_t entry = old ? k++ : s++;
        if (old && ms_merge_replaces(job, &rows, old_column))
            continue;
        if (out) {
            ms_index_store(out->columns, out->column_width, end, ms_min(old_column, source_column));
            ms_bits_store(out->values, width, end,
                          ms_bits_load(old ? rows.old.values : rows.source.values, width, entry));
        }
        end++;
    }
    return end - begin;
}

static bool is_large(const ms_assign_job *job) {
    return job->block_rows * 16 > MS_PARALLEL_VALUES;
}

ms_status ms_cpu_merge_count(const ms_cpu *cpu, const ms_assign_job *job) {
    (void)cpu;
#pragma omp parallel for schedule(guided) if (is_large(job))
    for (int64_t r = 0; r < job->block_rows; r++)
        job->offsets[r + 1] = merge_row(job, r, NULL, 0);
    *job->total = ms_cpu_scan(job->offsets, job->block_rows);
    return MS_OK;
}

ms_status ms_cpu_merge(const ms_cpu *cpu, const ms_assign_job *job) {
    (void)cpu;
    memcpy(job->out.offsets, job->offsets, (size_t)(job->block_rows + 1) * sizeof *job->offsets);
#pragma omp parallel for schedule(guided) if (is_large(job))
    for (int64_t r = 0; r < job->block_rows; r++)
        (void)merge_row(job, r, &job->out, job->offsets[r]);
    return MS_OK;
}
