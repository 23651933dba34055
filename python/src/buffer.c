/* A base class whose buffer is that of `self.__array__()`. Before Python 3.12, a class that is
 * written in Python has no other way to offer the buffer protocol. */
#include "core.h"

static int get_buffer(PyObject *self, Py_buffer *view, int flags) {
    view->obj = NULL;
    PyObject *array = PyObject_CallMethod(self, "__array__", NULL);
    const int status = array ? PyObject_GetBuffer(array, view, flags) : -1;
    Py_XDECREF(array);
    return status;
}

bool add_array_buffer(PyObject *module) {
    static PyType_Slot slots[] = {{Py_bf_getbuffer, __extension__(void *) get_buffer}, {0}};
    static PyType_Spec spec = {.name = "matslice._core.ArrayBuffer",
                               .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                               .slots = slots};
    PyObject *type = PyType_FromSpec(&spec);
    const bool added = type && PyModule_AddObjectRef(module, "ArrayBuffer", type) == 0;
    Py_XDECREF(type);
    return added;
}
