/* CSR x dense, through cuSPARSE. It takes offsets that start at 0 and columns of their width, so
 * the workspace holds 32-bit copies of those of the rows in use, and then cuSPARSE's own buffer. */
#include "cuda/vendor.h"

#include <cusparse.h>
#include <stdlib.h>

/* The algorithm for row-major operands. */
#define ALGORITHM CUSPARSE_SPMM_CSR_ALG2

enum { ARRAY_ALIGNMENT = 256 };

/* Given tens of millions of columns, cuSPARSE reports success and leaves the result wrong. */
enum { STRIP_COLUMNS = 1 << 20 };

struct ms_cusparse {
    cusparseHandle_t handle;
    __typeof__(cusparseCreate) *create;
    __typeof__(cusparseGetErrorString) *explain;
    __typeof__(cusparseSetStream) *set_stream;
    __typeof__(cusparseCreateCsr) *describe_csr;
    __typeof__(cusparseCreateDnMat) *describe_dense;
    __typeof__(cusparseDestroySpMat) *forget_csr;
    __typeof__(cusparseDestroyDnMat) *forget_dense;
    __typeof__(cusparseSpMM_bufferSize) *size_buffer;
    __typeof__(cusparseSpMM) *multiply;
};

static ms_status check(const ms_cusparse *cusparse, cusparseStatus_t result, ms_error *error) {
    if (result == CUSPARSE_STATUS_SUCCESS)
        return MS_OK;
    return ms_fail(error,
                   result == CUSPARSE_STATUS_ALLOC_FAILED ? MS_ERROR_MEMORY : MS_ERROR_DEVICE,
                   "cuSPARSE failed: %s", cusparse->explain(result));
}

static ms_status start(ms_handles *handles, ms_error *error) {
    if (!handles->cusparse && !(handles->cusparse = calloc(1, sizeof *handles->cusparse)))
        return ms_fail_no_memory(error);
    ms_cusparse *cusparse = handles->cusparse;
    if (cusparse->handle)
        return MS_OK;
    const ms_symbol symbols[] = {{MS_SPELL(cusparseCreate), &cusparse->create},
                                 {MS_SPELL(cusparseGetErrorString), &cusparse->explain},
                                 {MS_SPELL(cusparseSetStream), &cusparse->set_stream},
                                 {MS_SPELL(cusparseCreateCsr), &cusparse->describe_csr},
                                 {MS_SPELL(cusparseCreateDnMat), &cusparse->describe_dense},
                                 {MS_SPELL(cusparseDestroySpMat), &cusparse->forget_csr},
                                 {MS_SPELL(cusparseDestroyDnMat), &cusparse->forget_dense},
                                 {MS_SPELL(cusparseSpMM_bufferSize), &cusparse->size_buffer},
                                 {MS_SPELL(cusparseSpMM), &cusparse->multiply}};
    static const char *const files[] = {"libcusparse.so." MS_SPELL(CUSPARSE_VER_MAJOR), NULL};
    MS_TRY(ms_library_load(&(ms_library){"products", files, MS_CUDA_LIBRARY_DIR, symbols,
                                         sizeof symbols / sizeof *symbols},
                           error));
    cusparseHandle_t handle = NULL;
    MS_TRY(check(cusparse, cusparse->create(&handle), error));
    cusparse->handle = handle;
    return MS_OK;
}

static int64_t index_bytes(int64_t count) {
    return ms_round_up(count * (int64_t)sizeof(int32_t), ARRAY_ALIGNMENT);
}

static int64_t own_bytes(const ms_product_job *job) {
    return index_bytes(job->rows + 1) + index_bytes(job->nnz);
}

static cusparseOperation_t operation(bool transposed) {
    return transposed ? CUSPARSE_OPERATION_TRANSPOSE : CUSPARSE_OPERATION_NON_TRANSPOSE;
}

/* Multiplies by the strip of columns from `first` on; or, given `buffer_bytes`, only asks how large
 * a buffer that would take. */
static cusparseStatus_t call(const ms_cusparse *cusparse, const ms_product_job *job, int64_t first,
                             void *offsets, void *columns, void *buffer, size_t *buffer_bytes) {
    const int64_t width = ms_min(job->width - first, STRIP_COLUMNS);
    const int64_t column_step = job->transpose_right ? job->right_stride : 1;
    void *right_strip = (char *)job->right + first * column_step * ms_width(job->dtype);
    void *out_strip = (char *)job->out + first * ms_width(job->out_dtype);
    const int64_t height = job->transpose_left ? job->cols : job->rows;
    const int64_t depth = job->transpose_left ? job->rows : job->cols;
    const cudaDataType type = ms_vendor_type(job->dtype), sum_type = ms_vendor_type(job->out_dtype);
    const cusparseOperation_t on_left = operation(job->transpose_left);
    const cusparseOperation_t on_right = operation(job->transpose_right);
    const void *one = ms_vendor_one(job->dtype);
    cusparseSpMatDescr_t left = NULL;
    cusparseDnMatDescr_t right = NULL, out = NULL;
    cusparseStatus_t result = cusparse->describe_csr(
        &left, job->rows, job->cols, job->nnz, offsets, columns, job->left.values,
        CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, type);
    if (result == CUSPARSE_STATUS_SUCCESS)
        result = cusparse->describe_dense(&right, job->transpose_right ? width : depth,
                                          job->transpose_right ? depth : width, job->right_stride,
                                          right_strip, type, CUSPARSE_ORDER_ROW);
    if (result == CUSPARSE_STATUS_SUCCESS)
        result = cusparse->describe_dense(&out, height, width, job->width, out_strip, sum_type,
                                          CUSPARSE_ORDER_ROW);
    if (result == CUSPARSE_STATUS_SUCCESS && buffer_bytes)
        result = cusparse->size_buffer(cusparse->handle, on_left, on_right, one, left, right, one,
                                       out, sum_type, ALGORITHM, buffer_bytes);
    else if (result == CUSPARSE_STATUS_SUCCESS)
        result = cusparse->multiply(cusparse->handle, on_left, on_right, one, left, right, one, out,
                                    sum_type, ALGORITHM, buffer);
    if (out)
        (void)cusparse->forget_dense(out);
    if (right)
        (void)cusparse->forget_dense(right);
    if (left)
        (void)cusparse->forget_csr(left);
    return result;
}

ms_status ms_cusparse_size(ms_cuda *cuda, const ms_product_job *job, int64_t *workspace_bytes,
                           ms_error *error) {
    MS_TRY(start(cuda->handles, error));
    const ms_cusparse *cusparse = cuda->handles->cusparse;
    void *unread = job->out; /* the indices must have an address already */
    *workspace_bytes = 0;
    for (int64_t first = 0; first < job->width; first += STRIP_COLUMNS) {
        size_t bytes = 0;
        MS_TRY(check(cusparse, call(cusparse, job, first, unread, unread, NULL, &bytes), error));
        *workspace_bytes = ms_max(*workspace_bytes, own_bytes(job) + (int64_t)bytes);
    }
    return MS_OK;
}

ms_status ms_cusparse_multiply(ms_cuda *cuda, const ms_product_job *job, void *workspace,
                               ms_error *error) {
    const ms_cusparse *cusparse = cuda->handles->cusparse;
    const ms_gpu gpu = ms_cuda_gpu(cuda, NULL);
    const ms_block_view *left = &job->left;
    void *columns = (char *)workspace + index_bytes(job->rows + 1);
    const ms_reindex_job copies[] = {
        {left->offsets, workspace, left->offset_width, sizeof(int32_t), job->rows + 1,
         left->first_entry},
        {left->columns, columns, left->column_width, sizeof(int32_t), job->nnz, 0}};
    for (size_t k = 0; k < sizeof copies / sizeof *copies; k++)
        MS_TRY(ms_cuda_check(ms_launch_reindex(&gpu, &copies[k]), "launch a kernel", error));
    MS_TRY(check(cusparse, cusparse->set_stream(cusparse->handle, gpu.stream), error));
    void *buffer = (char *)workspace + own_bytes(job);
    for (int64_t first = 0; first < job->width; first += STRIP_COLUMNS)
        MS_TRY(
            check(cusparse, call(cusparse, job, first, workspace, columns, buffer, NULL), error));
    return MS_OK;
}
