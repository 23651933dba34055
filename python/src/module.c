/* matslice._core. Its functions' signatures are in _core.pyi. */
#include "core.h"

/* Each area is a file with a table of its functions. */
#define AREAS(X)                                                                                   \
    X(batches)                                                                                     \
    X(cbow)                                                                                        \
    X(color)                                                                                       \
    X(context)                                                                                     \
    X(dlpack)                                                                                      \
    X(file)                                                                                        \
    X(matrix)                                                                                      \
    X(memory)                                                                                      \
    X(names)                                                                                       \
    X(operation)                                                                                   \
    X(stats)                                                                                       \
    X(table)                                                                                       \
    X(value)

#define DECLARE(area) extern PyMethodDef area##_functions[];
#define LIST(area) area##_functions,
AREAS(DECLARE)

static bool fill(PyObject *module) {
    static PyMethodDef *const tables[] = {AREAS(LIST) NULL};
    for (PyMethodDef *const *table = tables; *table; table++)
        if (PyModule_AddFunctions(module, *table) < 0)
            return false;
    return add_array_buffer(module) &&
           PyModule_AddObjectRef(module, "Handle", (PyObject *)&PyCapsule_Type) == 0 &&
           PyModule_AddObjectRef(module, "CLOSED", Py_Ellipsis) == 0 &&
           PyModule_AddStringConstant(module, "VERSION", ms_version()) == 0 &&
           PyModule_AddIntConstant(module, "COUNTERS", MS_COUNTER_PACKING_SAVED + 1) == 0;
}

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "matslice._core"};
    PyObject *module = PyModule_Create(&definition);
    if (module && !fill(module))
        Py_CLEAR(module);
    return module;
}
