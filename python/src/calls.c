/* Crossing between the interpreter and the library: calls, callbacks, and the ends of objects. */
#include "core.h"

#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

/* An object whose end had to be put off. */
typedef struct deferred_end {
    const handle_kind *kind;
    void *object;
    PyObject *keep;
    struct deferred_end *next;
} deferred_end;

/* A callback runs under a context's lock, so its thread must not ask for one again: calls are
 * refused, and what the garbage collector finds meanwhile ends when any call has next returned. */
static deferred_end *deferred; /* guarded by the interpreter's lock */

/* What a row source raised on one of the library's reading threads, until a call next returns. */
static PyObject *stray_exception; /* guarded by the interpreter's lock */

static _Thread_local struct {
    bool in_callback;
    library_call *call; /* the innermost that is in progress */
} this_thread;

static void end_object(const deferred_end *ended) {
    PyThreadState *thread = PyEval_SaveThread();
    ended->kind->destroy(ended->object);
    PyEval_RestoreThread(thread);
    Py_XDECREF(ended->keep);
}

static void end_deferred(void) {
    while (deferred) {
        deferred_end *ended = deferred;
        deferred = ended->next;
        end_object(ended);
        free(ended);
    }
}

static void end_handle(PyObject *handle) {
    const char *name = PyCapsule_GetName(handle);
    const deferred_end ended = {(const handle_kind *)(const void *)name,
                                PyCapsule_GetPointer(handle, name), PyCapsule_GetContext(handle),
                                deferred};
    if (!this_thread.in_callback) {
        end_object(&ended);
        return;
    }
    deferred_end *later = malloc(sizeof *later);
    if (later) {
        *later = ended;
        deferred = later;
    }
}

PyObject *handle_wrap(const handle_kind *kind, void *object, PyObject *keep) {
    if (!object)
        Py_RETURN_NONE;
    PyObject *handle = PyCapsule_New(object, kind->name, end_handle);
    if (!handle)
        end_object(&(deferred_end){.kind = kind, .object = object});
    else if (keep)
        (void)PyCapsule_SetContext(handle, Py_NewRef(keep));
    return handle;
}

int handle_unwrap(const handle_kind *kind, PyObject *handle, void *result) {
    if (handle == Py_Ellipsis) {
        PyErr_Format(PyExc_ValueError, "the %s is closed", strchr(kind->name, '.') + 1);
        return false;
    }
    void *object = handle == Py_None ? NULL : PyCapsule_GetPointer(handle, kind->name);
    memcpy(result, &object, sizeof object);
    return object || handle == Py_None;
}

bool call_begin(library_call *call) {
    if (this_thread.in_callback) {
        PyErr_SetString(PyExc_RuntimeError, "a row source, an allocator or a signal handler that "
                                            "interrupts matslice must not call it");
        return false;
    }
    call->exception = NULL;
    call->outer = this_thread.call;
    this_thread.call = call;
    call->thread = PyEval_SaveThread();
    return true;
}

static PyObject *exception_for(ms_status status, const ms_error *error) {
    PyObject *errors = PyImport_ImportModule("matslice._errors");
    if (!errors)
        return NULL;
    PyObject *exception =
        PyObject_CallMethod(errors, "exception", "iN", (int)status, from_text(error->message));
    Py_DECREF(errors);
    return exception;
}

bool call_end(library_call *call, ms_status status) {
    PyEval_RestoreThread(call->thread);
    this_thread.call = call->outer;
    end_deferred();
    PyObject *exception = call->exception, *stray = stray_exception;
    stray_exception = NULL;
    if (status != MS_OK && !exception && strstr(call->error.message, SOURCE_RAISED))
        exception = stray;
    else
        Py_XDECREF(stray);
    if (status != MS_OK && !exception)
        exception = exception_for(status, &call->error);
    if (status != MS_OK && exception)
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
    return status == MS_OK;
}

static void set_exception_aside(void) {
    PyObject *type = NULL, *value = NULL, *traceback = NULL;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    if (traceback)
        (void)PyException_SetTraceback(value, traceback);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    PyObject **first = this_thread.call ? &this_thread.call->exception : &stray_exception;
    if (*first)
        Py_XDECREF(value);
    else
        *first = value;
}

bool call_back(PyObject *function, int (*convert)(PyObject *, void *), void *result,
               const char *format, ...) {
    if (!Py_IsInitialized())
        return false;
    const PyGILState_STATE state = PyGILState_Ensure();
    /* An object may be ending because an exception is on its way up. */
    PyObject *type = NULL, *value = NULL, *traceback = NULL;
    PyErr_Fetch(&type, &value, &traceback);
    const bool nested = this_thread.in_callback;
    this_thread.in_callback = true;

    va_list values;
    va_start(values, format);
    PyObject *arguments = Py_VaBuildValue(format, values);
    va_end(values);
    PyObject *returned = arguments ? PyObject_CallObject(function, arguments) : NULL;
    const bool succeeded = returned && (!convert || convert(returned, result));
    if (!succeeded)
        set_exception_aside();
    Py_XDECREF(returned);
    Py_XDECREF(arguments);

    this_thread.in_callback = nested;
    PyErr_Restore(type, value, traceback);
    PyGILState_Release(state);
    return succeeded;
}

bool signal_handler_raised(void *unused) {
    (void)unused;
    /* Handlers run only on the main thread. glibc has no gettid before 2.30. */
    if (syscall(SYS_gettid) != getpid() || !Py_IsInitialized())
        return false;
    const PyGILState_STATE state = PyGILState_Ensure();
    this_thread.in_callback = true;
    const bool raised = PyErr_CheckSignals() < 0;
    if (raised)
        set_exception_aside();
    this_thread.in_callback = false;
    PyGILState_Release(state);
    return raised;
}

void release_object(void *object) {
    if (!Py_IsInitialized())
        return;
    const PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF((PyObject *)object);
    PyGILState_Release(state);
}
