
#include "base/arrays.h"
#include "cpu/cpu.h"
#include "matrix/access/acquire.h"
#include "matrix/access/dense_output.h"
#include "matrix/create.h"
#include "ops/download.h"
#include "ops/slice.h"

#include <matslice/algebra.h>

/* Turning CSR on the device takes the input, the output and the sort's four arrays. */
enum { SORT_BYTES_PER_ENTRY = 16 };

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

/* `matrix` is one CSR block. */
static ms_status transpose_csr_on_device(ms_call *call, ms_matrix *matrix, ms_matrix **result) {
    ms_matrix_view view;
    MS_TRY(ms_matrix_acquire(call, matrix, &view));
    const int64_t nnz = matrix->slots[0].block->shape.nnz;
    const ms_block_shape shape = ms_csr_shape(matrix->cols, matrix->rows, nnz, matrix->dtype);
    ms_block *block = NULL;
    MS_TRY(ms_scope_block(&call->scope, &shape, &block, call->error));
    ms_job job = {.kind = MS_JOB_TRANSPOSE_CSR,
                  .transpose_csr = {view.near[0], ms_block_device_view(block), matrix->rows,
                                    matrix->cols, nnz, matrix->dtype}};
    MS_TRY(ms_call_run(call, &job, 2 * ms_shape_bytes(&shape)));
    MS_TRY(ms_matrix_begin(call, shape.cols, shape.dtype, MS_CSR, result));
    return ms_matrix_append_shared(call, *result, block);
}

static ms_status allocate_csr(ms_call *call, int64_t rows, int64_t cols, int64_t nnz,
                              ms_dtype dtype, ms_csr *csr) {
    *csr = (ms_csr){rows, cols, nnz, dtype, MS_HOST, MS_I64, MS_I32, NULL, NULL, NULL};
    MS_TRY(ms_scope_host(&call->scope, rows + 1, sizeof(int64_t), &csr->offsets, call->error));
    MS_TRY(ms_scope_host(&call->scope, nnz, sizeof(int32_t), &csr->columns, call->error));
    return ms_scope_host(&call->scope, nnz, ms_dtype_size(dtype), &csr->values, call->error);
}

static ms_status transpose_csr_on_host(ms_call *call, ms_matrix *matrix, int64_t most_nnz,
                                       ms_matrix **result) {
    ms_csr from, to;
    MS_TRY(allocate_csr(call, matrix->rows, matrix->cols, most_nnz, matrix->dtype, &from));
    MS_TRY(ms_download_csr(call, matrix, &from));
    MS_TRY(allocate_csr(call, from.cols, from.rows, from.nnz, from.dtype, &to));
    const ms_job job = {.kind = MS_JOB_TRANSPOSE_CSR,
                        .transpose_csr = {ms_csr_arrays(&from), ms_csr_arrays(&to), from.rows,
                                          from.cols, from.nnz, from.dtype}};
    MS_TRY(ms_cpu_run(&job, call->error));
    return ms_copy_csr(call, &to, result);
}

static int64_t count_entries(const ms_matrix *matrix) {
    int64_t nnz = 0;
    for (int64_t k = 0; k < matrix->slot_count; k++)
        nnz += matrix->slots[k].block->shape.nnz;
    return nnz;
}

static ms_status transpose_csr(ms_call *call, ms_matrix *matrix, ms_matrix **result) {
    const int64_t nnz = count_entries(matrix);
    const bool fits = nnz > 0 && nnz <= INT32_MAX && matrix->cols > 0 &&
                      3 * matrix->bytes + 8 * matrix->cols + nnz * SORT_BYTES_PER_ENTRY <=
                          ms_memory_available(call->memory, NULL);
    if (!ms_matrix_is_stored_as(matrix, ms_job_reads(MS_JOB_TRANSPOSE_CSR)) ||
        (fits && matrix->slot_count > 1)) {
        const ms_query all = ms_query_all(matrix, matrix->dtype);
        MS_TRY(ms_slice_csr(call, &all, false, &matrix));
    }
    if (fits && matrix->slot_count == 1)
        return transpose_csr_on_device(call, matrix, result);
    return transpose_csr_on_host(call, matrix, count_entries(matrix), result);
}

static ms_status transpose(ms_call *call, ms_matrix *matrix, ms_matrix **result) {
    MS_TRY(ms_shape_check(matrix->cols, matrix->rows, call->error));
    const ms_block_shape shape = ms_dense_shape(matrix->cols, matrix->rows, matrix->dtype);
    const ms_query all = ms_query_all(matrix, matrix->dtype);
    ms_matrix *made = NULL;
    MS_TRY(matrix->layout == MS_DENSE
               ? ms_dense_output_matrix(call, &shape, transpose_strip, &all, &made)
               : transpose_csr(call, matrix, &made));
    MS_TRY(ms_names_take(matrix->names[MS_COLUMN_NAMES], NULL, &made->names[MS_ROW_NAMES],
                         call->error));
    MS_TRY(ms_names_take(matrix->names[MS_ROW_NAMES], NULL, &made->names[MS_COLUMN_NAMES],
                         call->error));
    return ms_matrix_hand_over(made, result);
}

ms_status ms_matrix_transpose(ms_matrix *matrix, ms_matrix **result, ms_error *error) {
    MS_REQUIRE(matrix, error);
    MS_REQUIRE(result, error);
    ms_call call;
    MS_TRY(ms_call_begin(&call, matrix->context, "transpose", error));
    return ms_call_end(&call, transpose(&call, matrix, result));
}
