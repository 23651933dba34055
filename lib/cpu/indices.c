/* Jobs on index arrays. */
#include "cpu/jobs.h"

int64_t ms_cpu_scan(int64_t *offsets, int64_t count) {
    offsets[0] = 0;
    for (int64_t k = 0; k < count; k++)
        offsets[k + 1] += offsets[k];
    return offsets[count];
}

ms_status ms_cpu_map_columns(const ms_cpu *cpu, const ms_map_job *job) {
    (void)cpu;
    const ms_column_map *map = &job->map;
    memset(map->heads, 0xff, (size_t)ms_column_table_bytes(map->bits));
    for (int32_t k = 0; k < job->cols.count; k++) {
        const int32_t column = (int32_t)ms_axis_at(&job->cols, k);
        if (column < 0) {
            *ms_column_bad_position(map) = k;
            continue;
        }
        const uint32_t part = ms_column_part(map, column);
        int32_t *head = &map->heads[part >> MS_BUCKET_PARTS_LOG2];
        map->vacant[part / 32] &= ~(1U << part % 32);
        map->links[k] = (ms_column_link){column, *head};
        *head = k;
    }
    return MS_OK;
}

ms_status ms_cpu_reindex(const ms_cpu *cpu, const ms_reindex_job *job) {
    (void)cpu;
    const ms_reindex_job own = *job; /* which the stores cannot be thought to change */
#pragma omp parallel for firstprivate(own) if (own.count > MS_PARALLEL_VALUES)
    for (int64_t k = 0; k < own.count; k++)
        ms_index_store(own.to, own.to_width, k,
                       ms_index_load(own.from, own.from_width, k) - own.base);
    return MS_OK;
}

static bool row_is_invalid(const ms_check_job *job, int64_t row) {
    const ms_block_view *block = &job->block;
    const int64_t begin = ms_block_offset(block, row), end = ms_block_offset(block, row + 1);
    if (begin < 0 || end < begin || end > job->nnz)
        return true;
    bool invalid = false;
    int64_t previous = -1;
    for (int64_t k = begin; k < end; k++) {
        const int64_t column = ms_index_load(block->columns, block->column_width, k);
        invalid |= column <= previous;
        previous = column;
    }
    return invalid || previous >= job->cols;
}

ms_status ms_cpu_check(const ms_cpu *cpu, const ms_check_job *job) {
    (void)cpu;
    bool invalid =
        ms_block_offset(&job->block, 0) != 0 || ms_block_offset(&job->block, job->rows) != job->nnz;
#pragma omp parallel for schedule(guided) reduction(|| : invalid) if (job->nnz > MS_PARALLEL_VALUES)
    for (int64_t row = 0; row < job->rows; row++)
        invalid = invalid || row_is_invalid(job, row);
    *job->invalid = invalid;
    return MS_OK;
}

/* A counting sort by column. Each offset serves as its row's cursor, one place to the right, so
 * that it ends up where it belongs. */
ms_status ms_cpu_transpose_csr(const ms_cpu *cpu, const ms_transpose_csr_job *job) {
    (void)cpu;
    const ms_block_view from = job->block, to = job->out;
    const int width = ms_width(job->dtype);
    int64_t *offsets = to.offsets;
    memset(offsets, 0, (size_t)(job->cols + 1) * sizeof *offsets);
    for (int64_t k = 0; k < job->nnz; k++)
        offsets[ms_index_load(from.columns, from.column_width, k) + 1]++;
    (void)ms_cpu_scan(offsets, job->cols);
    memmove(offsets + 1, offsets, (size_t)job->cols * sizeof *offsets);
    for (int64_t row = 0, k = 0; row < job->rows; row++) {
        for (const int64_t end = ms_block_offset(&from, row + 1); k < end; k++) {
            const int64_t place = offsets[ms_index_load(from.columns, from.column_width, k) + 1]++;
            ms_index_store(to.columns, to.column_width, place, row);
            ms_bits_store(to.values, width, place, ms_bits_load(from.values, width, k));
        }
    }
    return MS_OK;
}
