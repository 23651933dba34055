/* Products, as plain loops in f64: each entry of the left operand adds a multiple of a row of the
 * right one to a row of the result. */
#include "cpu/jobs.h"

#include <omp.h>
#include <stdlib.h>

/* op(right) as packed doubles. */
static double *widen_right(const ms_product_job *job, int64_t depth) {
    double *right = malloc((size_t)ms_times(depth, job->width) * sizeof *right);
    if (!right)
        return NULL;
#pragma omp parallel for if (depth * job->width > MS_PARALLEL_VALUES)
    for (int64_t k = 0; k < depth; k++)
        for (int64_t j = 0; j < job->width; j++)
            right[k * job->width + j] = ms_value_load(
                job->right, job->dtype,
                job->transpose_right ? j * job->right_stride + k : k * job->right_stride + j);
    return right;
}

/* Adds what belongs to the result's rows from `first` to `end` - 1. */
static void add_rows(const ms_product_job *job, const double *right, double *sums, int64_t first,
                     int64_t end) {
    const bool turned = job->transpose_left;
    for (int64_t r = turned ? 0 : first; r < (turned ? job->rows : end); r++) {
        const ms_row row = ms_block_row(&job->left, r, job->cols, ms_width(job->dtype));
        const int32_t stop = turned ? ms_row_rank(&row, end) : row.length;
        for (int32_t k = turned ? ms_row_rank(&row, first) : 0; k < stop; k++) {
            const int64_t column = ms_row_column(&row, k);
            const double factor = ms_value_load(row.values, job->dtype, k);
            const double *restrict addends = right + (turned ? r : column) * job->width;
            double *restrict to = sums + (turned ? column : r) * job->width;
            for (int64_t j = 0; j < job->width; j++)
                to[j] += factor * addends[j];
        }
    }
    for (int64_t k = first * job->width; k < end * job->width; k++)
        ms_value_store(job->out, job->out_dtype, k,
                       ms_value_load(job->out, job->out_dtype, k) + sums[k]);
}

/* The result's rows are made in bands, between which the call can be interrupted. A transposed
 * operand is searched once for each band and thread, which its bands have to be worth. */
static ms_status add_bands(const ms_product_job *job, const double *right, double *sums,
                           int64_t height, ms_interrupt *interrupt, ms_error *error) {
    enum { BAND_PRODUCTS_PER_THREAD = 1 << 27, PRODUCTS_PER_SEARCH = 1 << 10 };
    const int64_t products = ms_times(job->nnz, job->width);
    const int64_t strips = products > MS_PARALLEL_VALUES ? omp_get_max_threads() : 1;
    const int64_t least = job->transpose_left ? job->rows * PRODUCTS_PER_SEARCH : 0;
    const int64_t bands = ms_divide_up(products, strips * ms_max(BAND_PRODUCTS_PER_THREAD, least));
    const int64_t band_rows = ms_max(ms_divide_up(height, ms_max(bands, 1)), strips);
    for (int64_t first = 0; first < height; first += band_rows) {
        const int64_t rows = ms_min(band_rows, height - first);
        MS_TRY(ms_interrupt_check(interrupt, error));
#pragma omp parallel for if (strips > 1)
        for (int64_t strip = 0; strip < strips; strip++)
            add_rows(job, right, sums, first + rows * strip / strips,
                     first + rows * (strip + 1) / strips);
    }
    return MS_OK;
}

ms_status ms_cpu_product(const ms_cpu *cpu, const ms_product_job *job) {
    const int64_t height = job->transpose_left ? job->cols : job->rows;
    double *right = widen_right(job, job->transpose_left ? job->rows : job->cols);
    double *sums = calloc((size_t)ms_times(height, job->width), sizeof *sums);
    const ms_status status = right && sums
                                 ? add_bands(job, right, sums, height, cpu->interrupt, cpu->error)
                                 : ms_fail_no_memory(cpu->error);
    free(right);
    free(sums);
    return status;
}
