/* table.h. Arrays come and leave as addresses. */
#include "core.h"

#include <matslice/arrow.h>

HANDLE(column, ms_column_destroy);
HANDLE(table, ms_table_destroy);

static FUNCTION(column_create) {
    ms_column_info info = {.size = sizeof info};
    ms_column *column = NULL;
    PARSE("LCiO&O&O&O&O&", &info.count, &info.kind, &info.width, to_address, &info.values,
          to_address, &info.offsets, to_address, &info.valid, to_column, &info.categories, to_flag,
          &info.ordered);
    TRY(ms_column_create, &info, &column);
    return wrap_column(column, NULL);
}

static FUNCTION(column_describe) {
    const ms_column *column;
    ms_column *categories = NULL;
    ms_column_info info = {.size = sizeof info};
    PARSE("O&", to_column, &column);
    TRY(ms_column_describe, column, &info);
    if (info.categories)
        TRY(ms_column_select, info.categories, &(ms_selector){0}, &categories);
    return Py_BuildValue(
        "LCiNNNNN", info.count, info.kind, info.width, PyLong_FromVoidPtr((void *)info.values),
        PyLong_FromVoidPtr((void *)info.offsets), PyLong_FromVoidPtr((void *)info.valid),
        wrap_column(categories, NULL), PyBool_FromLong(info.ordered));
}

static FUNCTION(column_select) {
    const ms_column *column;
    ms_selector selector;
    ms_column *selected = NULL;
    PARSE("O&O&", to_column, &column, to_selector, &selector);
    TRY(ms_column_select, column, &selector, &selected);
    return wrap_column(selected, NULL);
}

static FUNCTION(column_to_vector) {
    const ms_column *column;
    ms_vector vector;
    PARSE("O&O&", to_column, &column, to_vector, &vector);
    TRY(ms_column_to_vector, column, &vector);
    Py_RETURN_NONE;
}

static FUNCTION(column_to_names) {
    const ms_column *column;
    ms_names *names = NULL;
    PARSE("O&", to_column, &column);
    TRY(ms_column_to_names, column, &names);
    return wrap_names(names, NULL);
}

static FUNCTION(table_put) {
    const ms_table *table;
    const char *title;
    const ms_column *column;
    ms_table *result = NULL;
    PARSE("O&sO&", to_table, &table, &title, to_column, &column);
    TRY(ms_table_put, table, title, column, &result);
    return wrap_table(result, NULL);
}

static FUNCTION(table_titles) {
    const ms_table *table;
    ms_names *titles = NULL;
    PARSE("O&", to_table, &table);
    TRY(ms_names_select, ms_table_titles(table), &(ms_selector){0}, &titles);
    return wrap_names(titles, NULL);
}

static FUNCTION(table_column) {
    const ms_table *table;
    const char *title;
    ms_column *column = NULL;
    PARSE("O&s", to_table, &table, &title);
    TRY(ms_table_column, table, title, &column);
    return wrap_column(column, NULL);
}

static FUNCTION(matrix_table) {
    ms_matrix *matrix;
    ms_names_kind axis;
    ms_table *table = NULL;
    PARSE("O&i", to_matrix, &matrix, &axis);
    TRY(ms_matrix_table, matrix, axis, &table);
    return wrap_table(table, NULL);
}

static FUNCTION(matrix_set_table) {
    ms_matrix *matrix;
    ms_names_kind axis;
    const ms_table *table;
    PARSE("O&iO&", to_matrix, &matrix, &axis, to_table, &table);
    TRY(ms_matrix_set_table, matrix, axis, table);
    Py_RETURN_NONE;
}

/* Arrow's structs travel in capsules of agreed names. A consumer that takes one clears its
 * `release`. */
#define ARROW_CAPSULE(noun, tag, name)                                                             \
    static void end_##noun(PyObject *capsule) {                                                    \
        struct tag *held = PyCapsule_GetPointer(capsule, name);                                    \
        if (held->release)                                                                         \
            held->release(held);                                                                   \
        free(held);                                                                                \
    }                                                                                              \
    static PyObject *new_##noun(struct tag **held) {                                               \
        *held = calloc(1, sizeof **held);                                                          \
        PyObject *capsule = *held ? PyCapsule_New(*held, name, end_##noun) : PyErr_NoMemory();     \
        if (!capsule)                                                                              \
            free(*held);                                                                           \
        return capsule;                                                                            \
    }

ARROW_CAPSULE(schema, ArrowSchema, "arrow_schema")
ARROW_CAPSULE(array, ArrowArray, "arrow_array")
ARROW_CAPSULE(stream, ArrowArrayStream, "arrow_array_stream")

static FUNCTION(column_export) {
    const ms_column *column;
    struct ArrowSchema *schema = NULL;
    struct ArrowArray *array = NULL;
    library_call call;
    PARSE("O&", to_column, &column);
    PyObject *first = new_schema(&schema), *second = first ? new_array(&array) : NULL;
    PyObject *pair = second && CALL(&call, ms_column_export, column, schema, array)
                         ? PyTuple_Pack(2, first, second)
                         : NULL;
    Py_XDECREF(first);
    Py_XDECREF(second);
    return pair;
}

static FUNCTION(table_export) {
    const ms_table *table;
    struct ArrowArrayStream *stream = NULL;
    library_call call;
    PARSE("O&", to_table, &table);
    PyObject *capsule = new_stream(&stream);
    if (capsule && !CALL(&call, ms_table_export, table, stream))
        Py_CLEAR(capsule);
    return capsule;
}

PyMethodDef table_functions[] = {
    ENTRY(column_create),
    ENTRY(column_describe),
    ENTRY(column_select),
    ENTRY(column_to_vector),
    ENTRY(column_to_names),
    ENTRY(column_export),
    ENTRY(table_put),
    ENTRY(table_titles),
    ENTRY(table_column),
    ENTRY(table_export),
    ENTRY(matrix_table),
    ENTRY(matrix_set_table),
    {0},
};
