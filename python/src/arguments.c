/* Between Python's objects and the library's descriptions. */
#include "core.h"

int to_flag(PyObject *object, void *flag) {
    const int truth = PyObject_IsTrue(object);
    *(bool *)flag = truth > 0;
    return truth >= 0;
}

int to_address(PyObject *object, void *address) {
    *(void **)address = object == Py_None ? NULL : PyLong_AsVoidPtr(object);
    return !PyErr_Occurred();
}

int to_dense(PyObject *array, void *result) {
    ms_dense *dense = result;
    PyObject *ignored = NULL;
    return PyArg_ParseTuple(array, "O&LLLii|OOOO", to_address, &dense->values, &dense->rows,
                            &dense->cols, &dense->row_stride, &dense->dtype, &dense->location,
                            &ignored, &ignored, &ignored, &ignored);
}

int to_vector(PyObject *array, void *vector) {
    ms_dense row = {0};
    if (array != Py_None && !to_dense(array, &row))
        return false;
    *(ms_vector *)vector = (ms_vector){row.values, row.cols, row.dtype, row.location};
    return true;
}

/* PySlice_Unpack spells a missing bound as one far outside the axis, which is clamped likewise. */
static int to_range(PyObject *slice, ms_selector *selector) {
    Py_ssize_t start = 0, stop = 0, step = 0;
    if (PySlice_Unpack(slice, &start, &stop, &step) < 0)
        return false;
    const int64_t lowest = MS_OPEN + 1;
    *selector =
        ms_select_range(start < lowest ? lowest : start, stop < lowest ? lowest : stop, step);
    return true;
}

int to_selector(PyObject *object, void *result) {
    ms_selector *selector = result;
    ms_vector items;
    const ms_prepared_selector *prepared = NULL;
    if (PySlice_Check(object))
        return to_range(object, selector);
    if (object == Py_None) {
        *selector = ms_select_all();
    } else if (PyTuple_Check(object)) {
        if (!to_vector(object, &items))
            return false;
        *selector = items.dtype == MS_U8 ? ms_select_mask(items) : ms_select_list(items);
    } else if (PyCapsule_CheckExact(object)) {
        if (!to_prepared(object, &prepared))
            return false;
        *selector = ms_select_prepared(prepared);
    } else {
        *selector = ms_select_index(PyNumber_AsSsize_t(object, PyExc_IndexError));
    }
    return !PyErr_Occurred();
}

int to_slice_options(PyObject *transform, void *result) {
    ms_slice_options *options = result;
    *options = (ms_slice_options){.size = sizeof *options};
    return PyArg_ParseTuple(transform, "O&dO&O&O&O&O&ddii|O&", to_vector, &options->row_scale,
                            &options->normalize, to_flag, &options->normalize_all_columns, to_flag,
                            &options->log1p, to_vector, &options->column_shift, to_vector,
                            &options->column_scale, to_flag, &options->clip, &options->clip_low,
                            &options->clip_high, &options->dtype, &options->layout, to_flag,
                            &options->drop_names);
}

int to_top_k_options(PyObject *tuple, void *result) {
    ms_top_k_options *options = result;
    *options = (ms_top_k_options){.size = sizeof *options};
    return PyArg_ParseTuple(tuple, "LO&K", &options->k, to_flag, &options->sample, &options->seed);
}

int to_tokens(PyObject *arrays, void *result) {
    ms_tokens *tokens = result;
    return PyArg_ParseTuple(arrays, "O&O&O&", to_dense, &tokens->columns, to_dense, &tokens->values,
                            to_vector, &tokens->lengths);
}

int to_string(PyObject *bytes, void *string) {
    return PyBytes_AsStringAndSize(bytes, string, NULL) == 0;
}

void *to_pointers(PyObject *tuple, int (*convert)(PyObject *, void *)) {
    const Py_ssize_t count = PyTuple_Size(tuple);
    void **pointers = PyMem_Calloc((size_t)count, sizeof *pointers);
    if (!pointers)
        return PyErr_NoMemory();
    for (Py_ssize_t k = 0; k < count; k++) {
        if (!convert(PyTuple_GetItem(tuple, k), &pointers[k])) {
            PyMem_Free(pointers);
            return NULL;
        }
    }
    return pointers;
}

PyObject *from_text(const char *text) {
    if (!text)
        Py_RETURN_NONE;
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape");
}

PyObject *from_texts(const char *const *texts, int64_t count) {
    PyObject *list = PyList_New(count);
    for (int64_t k = 0; list && k < count; k++) {
        PyObject *text = from_text(texts[k]);
        if (!text || PyList_SetItem(list, k, text) < 0)
            Py_CLEAR(list);
    }
    return list;
}
