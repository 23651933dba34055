/* The jobs that pack and unpack. Threads share the rows. */
#include "cpu/runs/sharing.h"
#include "layout/packed.h"

static void pack_rows(const void *state, ms_share share) {
    const ms_pack_job *job = state;
    for (int64_t i = share.first; i < share.end; i++) {
        const ms_row row = ms_block_row(&job->block, i, job->cols, ms_width(job->dtype));
        if (job->out.values)
            (void)ms_pack_row(&row, job->dtype, (uint32_t *)job->out.values + job->offsets[i]);
        else
            job->offsets[i + 1] = ms_pack_row(&row, job->dtype, NULL);
    }
}

static void share_rows(const ms_pack_job *job) {
    const int64_t entries =
        ms_block_offset(&job->block, job->rows) - ms_block_offset(&job->block, 0);
    ms_parallel_for(job->rows, ms_grain(MS_ROW_COST + entries / job->rows), pack_rows, job);
}

ms_status ms_cpu_count_words(const ms_cpu *cpu, const ms_pack_job *job) {
    (void)cpu;
    ms_pack_job counting = *job;
    counting.out.values = NULL;
    share_rows(&counting);
    *job->total = ms_cpu_scan(job->offsets, job->rows);
    return MS_OK;
}

ms_status ms_cpu_pack(const ms_cpu *cpu, const ms_pack_job *job) {
    (void)cpu;
    memcpy(job->out.offsets, job->offsets, (size_t)(job->rows + 1) * sizeof *job->offsets);
    share_rows(job);
    return MS_OK;
}

ms_status ms_cpu_count_packed(const ms_cpu *cpu, const ms_unpack_job *job) {
    (void)cpu;
    for (int64_t i = 0; i < job->rows.count; i++)
        job->offsets[i + 1] =
            ms_words_length(ms_view_words(&job->matrix, ms_axis_at(&job->rows, i)));
    (void)ms_cpu_scan(job->offsets, job->rows.count);
    return MS_OK;
}

static void unpack_rows(const void *state, ms_share share) {
    const ms_unpack_job *job = state;
    const ms_matrix_view *matrix = &job->matrix;
    const ms_block_shape shape =
        ms_csr_shape(job->rows.count, matrix->cols, job->nnz, matrix->dtype);
    for (int64_t i = share.first; i < share.end; i++) {
        const ms_row_words words = ms_view_words(matrix, ms_axis_at(&job->rows, i));
        const ms_packed_row row =
            ms_packed_row_read(words.words, words.count, ms_width(shape.dtype));
        ((int64_t *)job->out.offsets)[i + 1] = ms_unpack_segments(
            &row, 0, row.segment_count, &shape, &job->out, job->offsets[i] - job->offsets[0]);
        if (job->renumbered)
            job->renumbered[i] = ms_renumbered_row(job, i);
    }
}

ms_status ms_cpu_unpack(const ms_cpu *cpu, const ms_unpack_job *job) {
    (void)cpu;
    *(int64_t *)job->out.offsets = 0;
    ms_parallel_for(job->rows.count, ms_grain(MS_ROW_COST + job->nnz / job->rows.count),
                    unpack_rows, job);
    return MS_OK;
}
