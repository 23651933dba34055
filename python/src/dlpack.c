/* dlpack.h: tensors, and the capsules in which Python's libraries pass them to each other. A
 * consumer renames a capsule when it takes the tensor; one that still has its name owns it. */
#include "core.h"

#define VERSIONED "dltensor_versioned"
#define LEGACY "dltensor"

HANDLE(tensor, ms_dlpack_delete);

/* Our tensors' deleters never wait for a lock, so the interpreter's may be held. */
static void end_unused(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, VERSIONED))
        ms_dlpack_delete(PyCapsule_GetPointer(capsule, VERSIONED));
    else if (PyCapsule_IsValid(capsule, LEGACY))
        ms_dlpack_delete_legacy(PyCapsule_GetPointer(capsule, LEGACY));
}

/* Owns the tensor even if it fails. */
static PyObject *to_capsule(ms_tensor *tensor, bool versioned) {
    ms_legacy_tensor *legacy = NULL;
    PyObject *capsule = NULL;
    if (versioned)
        capsule = PyCapsule_New(tensor, VERSIONED, end_unused);
    else if (ms_dlpack_to_legacy(tensor, &legacy, NULL) == MS_OK)
        capsule = PyCapsule_New(legacy, LEGACY, end_unused);
    else
        (void)PyErr_NoMemory();
    if (!capsule && legacy)
        ms_dlpack_delete_legacy(legacy);
    else if (!capsule)
        ms_dlpack_delete(tensor);
    return capsule;
}

/* Returns one capsule for a dense matrix, or those of the values, columns and offsets. */
static FUNCTION(dlpack_export) {
    ms_matrix *matrix;
    ms_export_options options = {.size = sizeof options};
    bool csr, versioned;
    PyObject *keep;
    PARSE("O&O&O&iO&O&O&O", to_matrix, &matrix, to_flag, &csr, to_address, &options.stream,
          &options.index_type, to_flag, &options.read_only, to_flag, &options.copy, to_flag,
          &versioned, &keep);
    if (keep != Py_None) {
        options.release = release_object;
        options.state = keep;
    }
    ms_csr_tensors tensors = {0};
    if (csr)
        TRY(ms_dlpack_export_csr, matrix, &options, &tensors);
    else
        TRY(ms_dlpack_export, matrix, &options, &tensors.values);
    Py_XINCREF(options.state);
    if (!csr)
        return Py_BuildValue("(N)", to_capsule(tensors.values, versioned));
    return Py_BuildValue("NNN", to_capsule(tensors.values, versioned),
                         to_capsule(tensors.columns, versioned),
                         to_capsule(tensors.offsets, versioned));
}

/* Returns a handle that owns the capsule's tensor. A legacy one cannot say whether it may be
 * written to, so it is read-only unless it is trusted. */
static FUNCTION(dlpack_take) {
    PyObject *capsule;
    ms_tensor *tensor = NULL;
    bool trusted;
    PARSE("OO&", &capsule, to_flag, &trusted);
    const bool versioned = PyCapsule_IsValid(capsule, VERSIONED);
    if (versioned) {
        tensor = PyCapsule_GetPointer(capsule, VERSIONED);
    } else if (PyCapsule_IsValid(capsule, LEGACY)) {
        ms_legacy_tensor *legacy = PyCapsule_GetPointer(capsule, LEGACY);
        TRY(ms_dlpack_from_legacy, legacy, &tensor);
        if (!trusted)
            ms_dlpack_mark_read_only(tensor);
    } else {
        PyErr_SetString(PyExc_ValueError, "this is not a DLPack capsule, or it has been used");
        return NULL;
    }
    (void)PyCapsule_SetName(capsule, versioned ? "used_" VERSIONED : "used_" LEGACY);
    return wrap_tensor(tensor, NULL);
}

/* The matrix takes the tensor over from its handle. */
static FUNCTION(dlpack_import) {
    ms_context *context;
    ms_tensor *tensor;
    ms_matrix *matrix = NULL;
    PARSE("O&O&", to_context, &context, to_tensor, &tensor);
    TRY(ms_dlpack_import, context, tensor, &matrix);
    (void)PyCapsule_SetDestructor(PyTuple_GetItem(args, 1), NULL);
    return wrap_matrix(matrix, NULL);
}

static FUNCTION(dlpack_describe) {
    const ms_tensor *tensor;
    ms_tensor_info info = {.size = sizeof info};
    PARSE("O&", to_tensor, &tensor);
    TRY(ms_dlpack_describe, tensor, &info);
    const ms_dense *dense = &info.dense;
    return Py_BuildValue("(NLLLii)iNNi", PyLong_FromVoidPtr(dense->values), dense->rows,
                         dense->cols, dense->row_stride, dense->dtype, dense->location,
                         info.dimensions, PyBool_FromLong(info.read_only),
                         PyBool_FromLong(info.boolean), info.device);
}

PyMethodDef dlpack_functions[] = {
    ENTRY(dlpack_export), ENTRY(dlpack_take), ENTRY(dlpack_import), ENTRY(dlpack_describe), {0},
};
