/* Transposition by the backend, of dense rows by strips and of CSR in one job. What the backend has
 * no room for is left to the host. */
#include "ops/transpose/transpose.h"

#include "base/arrays.h"
#include "matrix/access/acquire.h"
#include "matrix/access/dense_output.h"
#include "matrix/access/whole.h"
#include "memory/host.h"
#include "ops/slice/dense.h"
#include "ops/transpose/bands.h"

typedef struct {
    ms_axis cols;
    const ms_dense *out;
} strip;

static ms_status transpose_part(ms_call *call, const ms_part *part, void *state) {
    const strip *work = state;
    const int width = ms_width(work->out->dtype);
    ms_job job = {
        .kind = MS_JOB_TRANSPOSE,
        .slice = {.out = (char *)work->out->values + part->first * width,
                  .out_stride = work->out->row_stride,
                  .region = {.rows = part->rows, .cols = work->cols, .matrix = part->view}}};
    return ms_call_run(call, &job, 2 * part->rows.count * work->cols.count * width);
}

/* Rows of the result are a strip of the input's columns. */
static ms_status transpose_strip(ms_call *call, int64_t first, const ms_dense *out,
                                 const void *state) {
    const ms_query *all = state;
    strip work = {ms_axis_part(&all->cols.device, first, out->rows), out};
    return ms_for_each_part(call, all->matrix, &all->rows, MS_JOB_TRANSPOSE, transpose_part, &work);
}

static ms_status transpose_dense(ms_call *call, ms_matrix *matrix, ms_matrix **result) {
    const ms_block_shape shape = ms_matrix_transposed_shape(matrix);
    const ms_query all = ms_query_all(matrix, matrix->dtype);
    return ms_dense_output_matrix(call, &shape, transpose_strip, &all, result);
}

static ms_job csr_job(const ms_matrix *matrix) {
    return (ms_job){.kind = MS_JOB_TRANSPOSE_CSR,
                    .transpose_csr = {.matrix = {.cols = matrix->cols, .dtype = matrix->dtype},
                                      .rows = matrix->rows,
                                      .nnz = ms_matrix_entries(matrix)}};
}

static ms_status transpose_csr(ms_call *call, ms_matrix *matrix, ms_matrix **result) {
    if (!ms_matrix_is_stored_as(matrix, ms_job_reads(MS_JOB_TRANSPOSE_CSR)))
        MS_TRY(ms_matrix_copy(call, matrix, &matrix));
    ms_matrix_view view;
    MS_TRY(ms_matrix_acquire(call, matrix, &view)); /* which sums the repeats of a source */
    const ms_block_shape shape = ms_matrix_transposed_shape(matrix);
    if (shape.nnz == 0)
        return ms_transpose_in_bands(call, matrix, result);
    ms_block *block = NULL;
    MS_TRY(ms_scope_block(&call->scope, &shape, &block, call->error));
    ms_job job = csr_job(matrix);
    job.transpose_csr.matrix = view;
    job.transpose_csr.out = ms_block_device_view(block);
    MS_TRY(ms_call_run(call, &job, 2 * ms_shape_bytes(&shape)));
    MS_TRY(ms_matrix_begin(call, shape.cols, shape.dtype, MS_CSR, result));
    return ms_matrix_append_shared(call, *result, block);
}

/* Of the blocks that may have to be read. */
static int64_t source_bytes(const ms_matrix *matrix) {
    int64_t bytes = 0;
    for (int64_t k = 0; k < matrix->slot_count; k++) {
        const ms_block *block = matrix->slots[k].block;
        bytes += block->in_source ? ms_shape_bytes(&block->shape) : 0;
    }
    return bytes;
}

/* Whether the backend has room. A dense result may overflow to the host, unless each of its blocks
 * would then read a source anew. */
static ms_status check_room(ms_call *call, const ms_matrix *matrix, bool *fits) {
    const ms_memory *memory = call->memory;
    const ms_block_shape shape = ms_matrix_transposed_shape(matrix);
    const bool dense = matrix->layout == MS_DENSE;
    const bool copied =
        !dense && !ms_matrix_is_stored_as(matrix, ms_job_reads(MS_JOB_TRANSPOSE_CSR));
    const int64_t made = (1 + copied) * ms_shape_bytes(&shape), lazy = source_bytes(matrix);
    if (ms_memory_is_shared(memory)) {
        const int64_t needed = made + (lazy > 0 ? lazy + ms_host_reserve(memory) : 0);
        *fits = needed <= ms_host_room(memory, needed);
        return MS_OK;
    }
    const int64_t room = ms_memory_available(memory, NULL);
    if (dense) {
        *fits = made <= room + (lazy > 0 ? -lazy : ms_host_room(memory, made));
        return MS_OK;
    }
    *fits = shape.nnz > 0 && shape.nnz <= INT32_MAX;
    ms_job job = csr_job(matrix);
    MS_TRY(*fits ? memory->device->backend->size_workspace(memory->device, &job, call->error)
                 : MS_OK);
    *fits &= matrix->bytes + made + job.workspace_bytes <= room;
    return MS_OK;
}

ms_status ms_transpose(ms_call *call, ms_matrix *matrix, ms_matrix **result) {
    bool fits = false;
    MS_TRY(ms_shape_check(matrix->cols, matrix->rows, call->error));
    MS_TRY(check_room(call, matrix, &fits));
    if (!fits)
        return ms_transpose_in_bands(call, matrix, result);
    return (matrix->layout == MS_DENSE ? transpose_dense : transpose_csr)(call, matrix, result);
}
