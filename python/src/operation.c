/* selection.h, slice.h, update.h, algebra.h and plan.h: what is done with matrices. */
#include "core.h"

HANDLE(prepared, ms_prepared_selector_destroy);
HANDLE(plan, ms_plan_destroy);

static FUNCTION(selector_prepare) {
    ms_context *context;
    ms_selector selector;
    int64_t length;
    ms_prepared_selector *prepared = NULL;
    PARSE("O&O&L", to_context, &context, to_selector, &selector, &length);
    TRY(ms_selector_prepare, context, &selector, length, &prepared);
    return wrap_prepared(prepared, NULL);
}

static FUNCTION(selector_count) {
    ms_selector selector;
    int64_t length, count = 0;
    PARSE("O&L", to_selector, &selector, &length);
    TRY(ms_selector_count, &selector, length, &count);
    return PyLong_FromLongLong(count);
}

static FUNCTION(matrix_slice) {
    ms_matrix *matrix, *result = NULL;
    ms_selection selection;
    ms_slice_options options = {.size = sizeof options};
    PARSE("O&O&O&|O&", to_matrix, &matrix, to_selector, &selection.rows, to_selector,
          &selection.cols, to_slice_options, &options);
    TRY(ms_matrix_slice, matrix, &selection, &options, &result);
    return wrap_matrix(result, NULL);
}

typedef struct {
    ms_matrix *matrix;
    ms_selection selection;
    ms_slice_options options;
    ms_dense out;
} slicing;

static bool parse_slicing(PyObject *args, slicing *s) {
    return PyArg_ParseTuple(args, "O&O&O&O&O&", to_matrix, &s->matrix, to_selector,
                            &s->selection.rows, to_selector, &s->selection.cols, to_slice_options,
                            &s->options, to_dense, &s->out);
}

static FUNCTION(matrix_slice_into) {
    slicing s;
    if (!parse_slicing(args, &s))
        return NULL;
    TRY(ms_matrix_slice_into, s.matrix, &s.selection, &s.options, &s.out);
    Py_RETURN_NONE;
}

static FUNCTION(plan_slice) {
    slicing s;
    ms_plan *plan = NULL;
    if (!parse_slicing(args, &s))
        return NULL;
    TRY(ms_plan_slice, s.matrix, &s.selection, &s.options, &s.out, &plan);
    return wrap_plan(plan, args);
}

static FUNCTION(matrix_top_k) {
    slicing s;
    ms_top_k_options options;
    ms_vector lengths;
    ms_matrix *columns = NULL, *values = NULL;
    PARSE("O&O&O&O&O&O&", to_matrix, &s.matrix, to_selector, &s.selection.rows, to_selector,
          &s.selection.cols, to_slice_options, &s.options, to_top_k_options, &options, to_vector,
          &lengths);
    TRY(ms_matrix_top_k, s.matrix, &s.selection, &s.options, &options, &columns, &values, &lengths);
    return Py_BuildValue("NN", wrap_matrix(columns, NULL), wrap_matrix(values, NULL));
}

static FUNCTION(matrix_top_k_into) {
    slicing s;
    ms_top_k_options options;
    ms_tokens out;
    PARSE("O&O&O&O&O&O&", to_matrix, &s.matrix, to_selector, &s.selection.rows, to_selector,
          &s.selection.cols, to_slice_options, &s.options, to_top_k_options, &options, to_tokens,
          &out);
    TRY(ms_matrix_top_k_into, s.matrix, &s.selection, &s.options, &options, &out);
    Py_RETURN_NONE;
}

static FUNCTION(matrix_lookup) {
    ms_matrix *matrix;
    ms_vector rows, cols, values;
    PARSE("O&O&O&O&", to_matrix, &matrix, to_vector, &rows, to_vector, &cols, to_vector, &values);
    TRY(ms_matrix_lookup, matrix, &rows, &cols, &values);
    Py_RETURN_NONE;
}

static FUNCTION(matrix_reduce) {
    ms_matrix *matrix;
    ms_selection selection;
    ms_slice_options transform;
    ms_reduce_options options = {.size = sizeof options};
    PyObject *pairs;
    PARSE("O&O&O&O&LO&dO!", to_matrix, &matrix, to_selector, &selection.rows, to_selector,
          &selection.cols, to_slice_options, &transform, &options.group_count, to_vector,
          &options.groups, &options.ddof, &PyTuple_Type, &pairs);
    const Py_ssize_t count = PyTuple_Size(pairs);
    ms_figure *figures = PyMem_Calloc((size_t)count, sizeof *figures);
    if (!figures)
        return PyErr_NoMemory();
    bool succeeded = true;
    for (Py_ssize_t k = 0; k < count && succeeded; k++)
        succeeded = PyArg_ParseTuple(PyTuple_GetItem(pairs, k), "iO&", &figures[k].reduction,
                                     to_vector, &figures[k].out);
    library_call call;
    succeeded = succeeded && CALL(&call, ms_matrix_reduce_figures, matrix, &selection, &transform,
                                  &options, figures, count);
    PyMem_Free(figures);
    return succeeded ? Py_NewRef(Py_None) : NULL;
}

static FUNCTION(matrix_assign) {
    ms_matrix *target, *source;
    ms_selection selection;
    PARSE("O&O&O&O&", to_matrix, &target, to_selector, &selection.rows, to_selector,
          &selection.cols, to_matrix, &source);
    TRY(ms_matrix_assign, target, &selection, source);
    Py_RETURN_NONE;
}

static FUNCTION(matrix_fill) {
    ms_matrix *target;
    ms_selection selection;
    ms_vector value;
    PARSE("O&O&O&O&", to_matrix, &target, to_selector, &selection.rows, to_selector,
          &selection.cols, to_vector, &value);
    TRY(ms_matrix_fill, target, &selection, value.data, value.dtype);
    Py_RETURN_NONE;
}

static FUNCTION(matrix_assign_points) {
    ms_matrix *target;
    ms_vector rows, cols, values;
    PARSE("O&O&O&O&", to_matrix, &target, to_vector, &rows, to_vector, &cols, to_vector, &values);
    TRY(ms_matrix_assign_points, target, &rows, &cols, &values);
    Py_RETURN_NONE;
}

typedef struct {
    ms_matrix *table;
    ms_vector indices;
    ms_dense updates;
    ms_scatter_options options;
} scattering;

static bool parse_scattering(PyObject *args, scattering *s) {
    s->options = (ms_scatter_options){.size = sizeof s->options};
    return PyArg_ParseTuple(args, "O&O&O&iO&dO&", to_matrix, &s->table, to_vector, &s->indices,
                            to_dense, &s->updates, &s->options.op, to_flag, &s->options.scaled,
                            &s->options.factor, to_flag, &s->options.repeatable);
}

static FUNCTION(matrix_scatter) {
    scattering s;
    if (!parse_scattering(args, &s))
        return NULL;
    TRY(ms_matrix_scatter, s.table, &s.indices, &s.updates, &s.options);
    Py_RETURN_NONE;
}

static FUNCTION(plan_scatter) {
    scattering s;
    ms_plan *plan = NULL;
    if (!parse_scattering(args, &s))
        return NULL;
    TRY(ms_plan_scatter, s.table, &s.indices, &s.updates, &s.options, &plan);
    return wrap_plan(plan, args);
}

static FUNCTION(plan_run) {
    ms_plan *plan;
    PARSE("O&", to_plan, &plan);
    TRY(ms_plan_run, plan);
    Py_RETURN_NONE;
}

static FUNCTION(matrix_transpose) {
    ms_matrix *matrix, *result = NULL;
    PARSE("O&", to_matrix, &matrix);
    TRY(ms_matrix_transpose, matrix, &result);
    return wrap_matrix(result, NULL);
}

static FUNCTION(matrix_matmul) {
    ms_matrix *left, *right, *result = NULL;
    ms_matmul_options options = {.size = sizeof options};
    PARSE("O&O&O&O&O&", to_matrix, &left, to_matrix, &right, to_selector, &options.left_rows,
          to_flag, &options.transpose_left, to_flag, &options.transpose_right);
    TRY(ms_matrix_matmul, left, right, &options, &result);
    return wrap_matrix(result, NULL);
}

PyMethodDef operation_functions[] = {
    ENTRY(selector_prepare),
    ENTRY(selector_count),
    ENTRY(matrix_slice),
    ENTRY(matrix_slice_into),
    ENTRY(matrix_lookup),
    ENTRY(matrix_top_k),
    ENTRY(matrix_top_k_into),
    ENTRY(matrix_reduce),
    ENTRY(matrix_assign),
    ENTRY(matrix_fill),
    ENTRY(matrix_assign_points),
    ENTRY(matrix_scatter),
    ENTRY(matrix_transpose),
    ENTRY(matrix_matmul),
    ENTRY(plan_slice),
    ENTRY(plan_scatter),
    ENTRY(plan_run),
    {0},
};
