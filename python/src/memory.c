/* memory.h: residency and leases. */
#include "core.h"

/* Its holder has made the context follow any other stream that used it. */
static void end_lease(ms_lease *lease) {
    ms_lease_end(lease, NULL);
}

HANDLE(lease, end_lease);

static FUNCTION(matrix_prefetch) {
    ms_matrix *matrix;
    ms_selector rows;
    PARSE("O&O&", to_matrix, &matrix, to_selector, &rows);
    TRY(ms_matrix_prefetch, matrix, &rows);
    Py_RETURN_NONE;
}

static PyObject *call_on_matrix(PyObject *args, ms_status (*step)(ms_matrix *, ms_error *)) {
    ms_matrix *matrix;
    PARSE("O&", to_matrix, &matrix);
    TRY(step, matrix);
    Py_RETURN_NONE;
}

static FUNCTION(matrix_pin) {
    return call_on_matrix(args, ms_matrix_pin);
}

static FUNCTION(matrix_unpin) {
    return call_on_matrix(args, ms_matrix_unpin);
}

static FUNCTION(matrix_copy_to) {
    ms_matrix *matrix, *copy = NULL;
    ms_context *context;
    PARSE("O&O&", to_matrix, &matrix, to_context, &context);
    TRY(ms_matrix_copy_to, matrix, context, &copy);
    return wrap_matrix(copy, NULL);
}

static FUNCTION(matrix_pack) {
    return call_on_matrix(args, ms_matrix_pack);
}

static FUNCTION(matrix_evict) {
    return call_on_matrix(args, ms_matrix_evict);
}

static FUNCTION(matrix_mark_ready) {
    return call_on_matrix(args, ms_matrix_mark_ready);
}

static FUNCTION(matrix_lease) {
    ms_matrix *matrix;
    ms_lease_options options = {.size = sizeof options};
    ms_lease *lease = NULL;
    PARSE("O&O&iO&", to_matrix, &matrix, to_flag, &options.writable, &options.index_type, to_flag,
          &options.joined);
    TRY(ms_matrix_lease, matrix, &options, &lease);
    return wrap_lease(lease, NULL);
}

static FUNCTION(lease_block_count) {
    ms_lease *lease;
    PARSE("O&", to_lease, &lease);
    return PyLong_FromLongLong(ms_lease_block_count(lease));
}

static PyObject *from_array(void *values, int64_t rows, int64_t cols, int64_t row_stride,
                            ms_dtype dtype) {
    return Py_BuildValue("NLLLi", PyLong_FromVoidPtr(values), rows, cols, row_stride, dtype);
}

static FUNCTION(lease_describe) {
    ms_lease *lease;
    int64_t index;
    ms_lease_block block = {.size = sizeof block};
    PARSE("O&L", to_lease, &lease, &index);
    TRY(ms_lease_describe, lease, index, &block);
    const ms_dense *dense = &block.dense;
    const ms_csr *csr = &block.csr;
    if (block.layout == MS_DENSE)
        return Py_BuildValue(
            "L[N]", block.first_row,
            from_array(dense->values, dense->rows, dense->cols, dense->row_stride, dense->dtype));
    return Py_BuildValue("L[NNN]", block.first_row,
                         from_array(csr->values, 1, csr->nnz, 0, csr->dtype),
                         from_array(csr->columns, 1, csr->nnz, 0, csr->column_type),
                         from_array(csr->offsets, 1, csr->rows + 1, 0, csr->offset_type));
}

PyMethodDef memory_functions[] = {
    ENTRY(matrix_prefetch),
    ENTRY(matrix_pin),
    ENTRY(matrix_unpin),
    ENTRY(matrix_evict),
    ENTRY(matrix_pack),
    ENTRY(matrix_copy_to),
    ENTRY(matrix_mark_ready),
    ENTRY(matrix_lease),
    ENTRY(lease_block_count),
    ENTRY(lease_describe),
    {0},
};
