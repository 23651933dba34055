/* matrix.h: making matrices, asking about them, and reading them back. */
#include "core.h"

HANDLE(matrix, ms_matrix_destroy);

/* From (cols, offsets, columns, values). */
static int to_csr(PyObject *parts, void *csr) {
    int64_t cols;
    ms_vector offsets, columns, values;
    if (!PyArg_ParseTuple(parts, "LO&O&O&", &cols, to_vector, &offsets, to_vector, &columns,
                          to_vector, &values))
        return false;
    *(ms_csr *)csr =
        (ms_csr){offsets.count - 1, cols,          values.count, values.dtype, values.location,
                 offsets.dtype,     columns.dtype, offsets.data, columns.data, values.data};
    return true;
}

static FUNCTION(matrix_from_dense) {
    ms_context *context;
    ms_dense dense;
    ms_matrix *matrix = NULL;
    PARSE("O&O&", to_context, &context, to_dense, &dense);
    TRY(ms_matrix_from_dense, context, &dense, &matrix);
    return wrap_matrix(matrix, NULL);
}

static FUNCTION(matrix_from_csr) {
    ms_context *context;
    ms_csr csr;
    ms_matrix *matrix = NULL;
    PARSE("O&O&", to_context, &context, to_csr, &csr);
    TRY(ms_matrix_from_csr, context, &csr, &matrix);
    return wrap_matrix(matrix, NULL);
}

static FUNCTION(matrix_from_coo) {
    ms_context *context;
    int64_t row_count, col_count;
    ms_vector rows, cols, values;
    ms_matrix *matrix = NULL;
    PARSE("O&(LL)O&O&O&", to_context, &context, &row_count, &col_count, to_vector, &rows, to_vector,
          &cols, to_vector, &values);
    const ms_coo coo = {row_count,  col_count, values.count, values.dtype, rows.dtype,
                        cols.dtype, rows.data, cols.data,    values.data};
    TRY(ms_matrix_from_coo, context, &coo, &matrix);
    return wrap_matrix(matrix, NULL);
}

/* The library holds the arguments of a call that lends it something, and lets go of them even
 * before it returns if it has no use for them. */
static PyObject *lent(PyObject *args, bool succeeded, ms_matrix *const *matrix) {
    if (succeeded)
        return wrap_matrix(*matrix, NULL);
    Py_DECREF(args);
    return NULL;
}

static FUNCTION(matrix_borrow_dense) {
    ms_context *context;
    ms_dense dense;
    bool read_only;
    ms_matrix *matrix = NULL;
    library_call call;
    PARSE("O&O&O&", to_context, &context, to_dense, &dense, to_flag, &read_only);
    const ms_borrow_options options = {sizeof options, false, release_object, Py_NewRef(args),
                                       read_only};
    return lent(args, CALL(&call, ms_matrix_borrow_dense, context, &dense, &options, &matrix),
                &matrix);
}

/* The caller keeps the array alive, so the end of this matrix does not wait for the work on it. */
static FUNCTION(matrix_view_dense) {
    ms_context *context;
    ms_dense dense;
    ms_matrix *matrix = NULL;
    PARSE("O&O&", to_context, &context, to_dense, &dense);
    TRY(ms_matrix_borrow_dense, context, &dense, NULL, &matrix);
    return wrap_matrix(matrix, NULL);
}

static FUNCTION(matrix_borrow_csr) {
    ms_context *context;
    ms_csr csr;
    bool forbid_copy;
    ms_matrix *matrix = NULL;
    library_call call;
    PARSE("O&O&O&", to_context, &context, to_csr, &csr, to_flag, &forbid_copy);
    const ms_borrow_options options = {sizeof options, forbid_copy, release_object, Py_NewRef(args),
                                       true};
    return lent(args, CALL(&call, ms_matrix_borrow_csr, context, &csr, &options, &matrix), &matrix);
}

/* The state is the arguments of matrix_from_source, of which the first is the function. */
static ms_status read_rows(void *args, int64_t first_row, int64_t rows, int64_t *columns,
                           void *values, ms_error *error) {
    if (call_back(PyTuple_GetItem(args, 0), NULL, NULL, "LLnn", first_row, rows,
                  (Py_ssize_t)columns, (Py_ssize_t)values))
        return MS_OK;
    if (error)
        (void)snprintf(error->message, sizeof error->message, SOURCE_RAISED);
    return MS_ERROR_IO;
}

static FUNCTION(matrix_from_source) {
    PyObject *function;
    ms_context *context;
    ms_vector offsets;
    ms_row_source source = {.size = sizeof source, .read = read_rows, .close = release_object};
    ms_matrix *matrix = NULL;
    library_call call;
    PARSE("OO&(LL)iO&", &function, to_context, &context, &source.rows, &source.cols, &source.dtype,
          to_vector, &offsets);
    source.offsets = offsets.data;
    source.state = Py_NewRef(args);
    return lent(args, CALL(&call, ms_matrix_from_source, context, &source, &matrix), &matrix);
}

/* Its arguments are the parts. */
static FUNCTION(matrix_stack) {
    ms_matrix **parts = to_pointers(args, to_matrix), *matrix = NULL;
    library_call call;
    const bool made = parts && CALL(&call, ms_matrix_stack, parts, PyTuple_Size(args), &matrix);
    PyMem_Free(parts);
    return made ? wrap_matrix(matrix, NULL) : NULL;
}

static FUNCTION(matrix_describe) {
    ms_matrix *matrix;
    ms_matrix_info info = {.size = sizeof info};
    PARSE("O&", to_matrix, &matrix);
    TRY(ms_matrix_describe, matrix, &info);
    return Py_BuildValue("LLiiLLLLLLNLLL", info.rows, info.cols, info.dtype, info.layout, info.nnz,
                         info.blocks, info.bytes, info.device_bytes, info.host_bytes,
                         info.pinned_bytes, PyBool_FromLong(info.borrowed), info.read_only_bytes,
                         info.packed_bytes, info.saved_bytes);
}

static FUNCTION(matrix_download_dense) {
    ms_matrix *matrix;
    ms_dense dense;
    PARSE("O&O&", to_matrix, &matrix, to_dense, &dense);
    TRY(ms_matrix_download_dense, matrix, &dense);
    Py_RETURN_NONE;
}

static FUNCTION(matrix_download_csr) {
    ms_matrix *matrix;
    ms_csr csr;
    PARSE("O&O&", to_matrix, &matrix, to_csr, &csr);
    TRY(ms_matrix_download_csr, matrix, &csr);
    return PyLong_FromLongLong(csr.nnz);
}

PyMethodDef matrix_functions[] = {
    ENTRY(matrix_from_dense),     ENTRY(matrix_from_csr),     ENTRY(matrix_from_coo),
    ENTRY(matrix_borrow_dense),   ENTRY(matrix_view_dense),   ENTRY(matrix_borrow_csr),
    ENTRY(matrix_from_source),    ENTRY(matrix_stack),        ENTRY(matrix_describe),
    ENTRY(matrix_download_dense), ENTRY(matrix_download_csr), {0},
};
