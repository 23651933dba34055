/* What the files of the extension share. Each file wraps one area of the C API, argument for
 * argument; whatever a user would call convenient is in the Python layer above. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <matslice/matslice.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The headers of Python 3.12 leave out the reference that 3.11 needs, whatever the limited API. */
#undef Py_RETURN_NONE
#define Py_RETURN_NONE return Py_NewRef(Py_None)

/* One call into the library, during which other Python threads run. Whatever takes a context's lock
 * must be made so, since its holder may be waiting for the interpreter in a callback. */
typedef struct library_call {
    PyThreadState *thread;
    PyObject *exception; /* the first that a callback raised */
    struct library_call *outer;
    ms_error error;
} library_call;

/* Both return false with an exception set. */
bool call_begin(library_call *call);
bool call_end(library_call *call, ms_status status);

#define CALL(call, function, ...)                                                                  \
    (call_begin(call) && call_end(call, function(__VA_ARGS__, &(call)->error)))

/* Calls a function that takes an `ms_error *` last, and returns NULL if it fails. */
#define TRY(function, ...)                                                                         \
    do {                                                                                           \
        library_call call_;                                                                        \
        if (!CALL(&call_, function, __VA_ARGS__))                                                  \
            return NULL;                                                                           \
    } while (0)

/* Runs `function(*Py_BuildValue(format))` for the library, which holds a context's lock, on any
 * thread. The result goes to `convert`, if there is one. An exception makes this return false; if
 * the library's call then fails, it raises that exception. The caller does not hold the
 * interpreter's lock, so the values must be plain C ones. */
bool call_back(PyObject *function, int (*convert)(PyObject *, void *), void *result,
               const char *format, ...);

/* The message by which a call knows that it failed for an exception on another thread. */
#define SOURCE_RAISED "the row source raised an exception"

/* A context's `interrupted`. It runs Python's signal handlers as a callback, so that Ctrl-C stops a
 * long call with KeyboardInterrupt. */
bool signal_handler_raised(void *unused);

/* Gives up a reference on any thread, unless the interpreter has ended. */
void release_object(void *object);

bool add_array_buffer(PyObject *module);

/* The library's objects travel in capsules, which destroy them. */
typedef struct {
    char name[32];
    void (*destroy)(void *object);
} handle_kind;

/* Owns `object` even if it fails. `keep`, which may be NULL, lives until the object has ended. */
PyObject *handle_wrap(const handle_kind *kind, void *object, PyObject *keep);

/* Sets the pointer at `result`. None gives NULL, and Ellipsis stands for a closed object. */
int handle_unwrap(const handle_kind *kind, PyObject *handle, void *result);

/* HANDLE(plan, ms_plan_destroy) defines `wrap_plan(plan, keep)` and the converter `to_plan`. */
#define DECLARE_HANDLE(noun)                                                                       \
    PyObject *wrap_##noun(void *object, PyObject *keep);                                           \
    int to_##noun(PyObject *handle, void *result)

#define HANDLE(noun, destructor)                                                                   \
    DECLARE_HANDLE(noun);                                                                          \
    static void destroy_##noun(void *object) {                                                     \
        destructor(object);                                                                        \
    }                                                                                              \
    static const handle_kind noun##_kind = {"matslice." #noun, destroy_##noun};                    \
    PyObject *wrap_##noun(void *object, PyObject *keep) {                                          \
        return handle_wrap(&noun##_kind, object, keep);                                            \
    }                                                                                              \
    int to_##noun(PyObject *handle, void *result) {                                                \
        return handle_unwrap(&noun##_kind, handle, result);                                        \
    }                                                                                              \
    DECLARE_HANDLE(noun)

DECLARE_HANDLE(column);
DECLARE_HANDLE(context);
DECLARE_HANDLE(matrix);
DECLARE_HANDLE(names);
DECLARE_HANDLE(plan);
DECLARE_HANDLE(prepared);
DECLARE_HANDLE(stats);

/* More converters for "O&". The results point into the arguments, and are valid as long as they. */
int to_flag(PyObject *object, void *flag);               /* bool, by truth */
int to_address(PyObject *object, void *address);         /* void *, from an int or None */
int to_string(PyObject *bytes, void *string);            /* const char *, from bytes with no zero */
int to_dense(PyObject *array, void *result);             /* from an Array */
int to_vector(PyObject *array, void *vector);            /* from an Array of one row, or None */
int to_selector(PyObject *object, void *result);         /* from what Call.selector returns */
int to_observer(PyObject *function, void *observer);     /* from what _files._observer yields */
int to_slice_options(PyObject *transform, void *result); /* from what Call.transform returns */
int to_top_k_options(PyObject *tuple, void *result);     /* from (k, sample, seed) */
int to_tokens(PyObject *arrays, void *result);           /* from three Arrays */

/* An array of the pointer that `convert` gives for each item of a tuple, or NULL with an exception
 * set. The caller frees it with PyMem_Free. */
void *to_pointers(PyObject *tuple, int (*convert)(PyObject *, void *));

/* A str of any bytes: what is not UTF-8 becomes surrogates, as in file names. */
PyObject *from_text(const char *text);

/* A list of `count` strings. */
PyObject *from_texts(const char *const *texts, int64_t count);

/* `static FUNCTION(name)` begins a function, and ENTRY(name) lists it in its file's table. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declarator */
#define FUNCTION(name) PyObject *py_##name(PyObject *Py_UNUSED(module), PyObject *args)
#define ENTRY(name)                                                                                \
    { #name, py_##name, METH_VARARGS, NULL }

/* Reads the function's arguments as PyArg_ParseTuple does, and returns NULL if that fails. */
#define PARSE(...)                                                                                 \
    do {                                                                                           \
        if (!PyArg_ParseTuple(args, __VA_ARGS__))                                                  \
            return NULL;                                                                           \
    } while (0)
