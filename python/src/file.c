/* file.h: reading and writing. */
#include "core.h"

HANDLE(file, ms_file_close);

/* The state of an observer is one function, which takes a message or two counts. */
static void warn(void *function, const char *message) {
    (void)call_back(function, NULL, NULL, "(y)", message);
}

static bool progress(void *function, int64_t done, int64_t total) {
    return call_back(function, NULL, NULL, "((LL))", done, total);
}

int to_observer(PyObject *function, void *observer) {
    *(ms_file_observer *)observer = (ms_file_observer){warn, progress, function};
    return true;
}

/* From a name, or None for the default. */
static int to_format(PyObject *name, void *format) {
    library_call call;
    if (name == Py_None)
        return true;
    const char *text = PyUnicode_AsUTF8AndSize(name, NULL);
    return text && CALL(&call, ms_format_parse, text, format);
}

static int to_read_options(PyObject *tuple, void *options) {
    ms_read_options *o = options;
    *o = (ms_read_options){.size = sizeof *o};
    return PyArg_ParseTuple(tuple, "O&iO&O&iLiiccLLzzzO&", to_format, &o->format, &o->dtype,
                            to_flag, &o->transpose, to_observer, &o->observer, &o->base, &o->cols,
                            &o->header, &o->row_names, &o->separator, &o->decimal, &o->skip_rows,
                            &o->host_budget_bytes, &o->row_names_from, &o->column_names_from,
                            &o->text_columns, to_flag, &o->bipartite);
}

static FUNCTION(file_open) {
    const char *path;
    ms_read_options options;
    ms_file *file = NULL;
    PARSE("yO&", &path, to_read_options, &options);
    TRY(ms_file_open, path, &options, &file);
    return wrap_file(file, NULL);
}

static int to_join_options(PyObject *tuple, void *options) {
    ms_join_options *o = options;
    *o = (ms_join_options){.size = sizeof *o};
    return PyArg_ParseTuple(tuple, "iO&", &o->join, to_names, &o->columns);
}

static FUNCTION(file_open_many) {
    PyObject *tuple;
    ms_read_options options;
    ms_join_options join;
    ms_file *file = NULL;
    library_call call;
    PARSE("O!O&O&", &PyTuple_Type, &tuple, to_read_options, &options, to_join_options, &join);
    const char **paths = to_pointers(tuple, to_string);
    const bool opened =
        paths && CALL(&call, ms_file_open_many, paths, PyTuple_Size(tuple), &options, &join, &file);
    PyMem_Free(paths);
    return opened ? wrap_file(file, NULL) : NULL;
}

static PyObject *from_counts(const int64_t *counts, int64_t count) {
    PyObject *list = PyList_New(count);
    for (int64_t k = 0; list && k < count; k++) {
        PyObject *item = PyLong_FromLongLong(counts[k]);
        if (!item || PyList_SetItem(list, k, item) < 0)
            Py_CLEAR(list);
    }
    return list;
}

static FUNCTION(file_describe) {
    ms_file *file;
    ms_file_info info = {.size = sizeof info};
    PARSE("O&", to_file, &file);
    TRY(ms_file_describe, file, &info);
    return Py_BuildValue("s(LL)iiNNNNKNN", info.format ? ms_format_name(info.format) : "mixed",
                         info.rows, info.cols, info.dtype, info.layout,
                         PyBool_FromLong(info.boolean), PyBool_FromLong(info.lazy),
                         from_text(info.member), from_texts(info.others, info.other_count),
                         (unsigned long long)info.stamp,
                         from_counts(info.file_rows, info.file_count), from_text(info.read_as));
}

static FUNCTION(file_load) {
    ms_file *file;
    ms_context *context;
    ms_matrix *matrix = NULL;
    PARSE("O&O&", to_file, &file, to_context, &context);
    TRY(ms_file_load, file, context, &matrix);
    return wrap_matrix(matrix, NULL);
}

static FUNCTION(matrix_read) {
    ms_context *context;
    const char *path;
    ms_read_options options;
    ms_matrix *matrix = NULL;
    PARSE("O&yO&", to_context, &context, &path, to_read_options, &options);
    TRY(ms_matrix_read, context, path, &options, &matrix);
    return wrap_matrix(matrix, NULL);
}

static FUNCTION(matrix_read_many) {
    ms_context *context;
    PyObject *tuple;
    ms_read_options options;
    ms_join_options join;
    ms_matrix *matrix = NULL;
    library_call call;
    PARSE("O&O!O&O&", to_context, &context, &PyTuple_Type, &tuple, to_read_options, &options,
          to_join_options, &join);
    const char **paths = to_pointers(tuple, to_string);
    const bool read = paths && CALL(&call, ms_matrix_read_many, context, paths, PyTuple_Size(tuple),
                                    &options, &join, &matrix);
    PyMem_Free(paths);
    return read ? wrap_matrix(matrix, NULL) : NULL;
}

static FUNCTION(format_for_output) {
    const char *path;
    ms_write_options options = {.size = sizeof options};
    ms_format format = MS_FORMAT_AUTO;
    PARSE("yO&", &path, to_format, &options.format);
    TRY(ms_format_for_output, path, &options, &format);
    return from_text(ms_format_name(format));
}

static FUNCTION(matrix_write) {
    ms_matrix *matrix;
    const char *path;
    ms_write_options o = {.size = sizeof o};
    int systemds;
    PARSE("O&yO&O&(O&O&O&O&)izp", to_matrix, &matrix, &path, to_format, &o.format, to_observer,
          &o.observer, to_names, &o.row_names, to_names, &o.column_names, to_names, &o.labels,
          to_names, &o.query_ids, &o.base, &o.compression, &systemds);
    o.systemds = systemds;
    TRY(ms_matrix_write, matrix, path, &o);
    Py_RETURN_NONE;
}

PyMethodDef file_functions[] = {
    ENTRY(file_open),         ENTRY(file_open_many), ENTRY(file_describe),
    ENTRY(file_load),         ENTRY(matrix_read),    ENTRY(matrix_read_many),
    ENTRY(format_for_output), ENTRY(matrix_write),   {0},
};
