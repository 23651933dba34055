/* names.h. Text comes as bytes, and leaves as str. */
#include "core.h"

HANDLE(names, ms_names_destroy);

/* The strings in a tuple of bytes. The caller frees the array with PyMem_Free. */
static const char **strings_of(PyObject *tuple, int64_t *count) {
    *count = PyTuple_Size(tuple);
    const char **strings = PyMem_Calloc((size_t)*count + 1, sizeof *strings);
    if (!strings)
        (void)PyErr_NoMemory();
    for (int64_t k = 0; strings && k < *count; k++) {
        if (PyBytes_AsStringAndSize(PyTuple_GetItem(tuple, k), (char **)&strings[k], NULL) < 0) {
            PyMem_Free(strings);
            return NULL;
        }
    }
    return strings;
}

static FUNCTION(names_create) {
    PyObject *tuple;
    int64_t count;
    ms_names *names = NULL;
    library_call call;
    PARSE("O!", &PyTuple_Type, &tuple);
    const char **strings = strings_of(tuple, &count);
    const bool made = strings && CALL(&call, ms_names_create, strings, count, &names);
    PyMem_Free(strings);
    return made ? wrap_names(names, NULL) : NULL;
}

static FUNCTION(names_find) {
    const ms_names *names;
    PyObject *tuple;
    ms_vector indices;
    int64_t count;
    library_call call;
    PARSE("O&O!O&", to_names, &names, &PyTuple_Type, &tuple, to_vector, &indices);
    const char **wanted = strings_of(tuple, &count);
    const bool found = wanted && CALL(&call, ms_names_find, names, wanted, count, indices.data);
    PyMem_Free(wanted);
    return found ? Py_NewRef(Py_None) : NULL;
}

static FUNCTION(names_read) {
    const char *path;
    ms_names *names = NULL;
    PARSE("y", &path);
    TRY(ms_names_read, path, &names);
    return wrap_names(names, NULL);
}

static FUNCTION(names_write) {
    const ms_names *names;
    const char *path;
    PARSE("O&y", to_names, &names, &path);
    TRY(ms_names_write, names, path);
    Py_RETURN_NONE;
}

static FUNCTION(names_count) {
    const ms_names *names;
    PARSE("O&", to_names, &names);
    return PyLong_FromLongLong(ms_names_count(names));
}

static FUNCTION(names_get) {
    const ms_names *names;
    int64_t index;
    PARSE("O&L", to_names, &names, &index);
    return from_text(ms_names_get(names, index));
}

static FUNCTION(names_select) {
    const ms_names *names;
    ms_selector selector;
    ms_names *selected = NULL;
    PARSE("O&O&", to_names, &names, to_selector, &selector);
    TRY(ms_names_select, names, &selector, &selected);
    return wrap_names(selected, NULL);
}

PyMethodDef names_functions[] = {
    ENTRY(names_create), ENTRY(names_find), ENTRY(names_read),   ENTRY(names_write),
    ENTRY(names_count),  ENTRY(names_get),  ENTRY(names_select), {0},
};
