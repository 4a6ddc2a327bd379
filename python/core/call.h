/* One call into the library: its options, its callbacks into Python, the GIL and its error. */
#ifndef TW_PYTHON_CALL_H
#define TW_PYTHON_CALL_H

#include <Python.h>
#include <thalweg/thalweg.h>

typedef struct library_call {
    tw_options *options;
    tw_error error;

    /* Borrowed from the call's arguments, or NULL. */
    PyObject *on_iterate;
    PyObject *loss;
    PyObject *function;
    PyObject *allreduce, *allgather;
    int ranks;
    Py_buffer start_values;

    PyThreadState *thread; /* saved while the GIL is released */
    double signals_due;    /* when to look for Ctrl-C next, in seconds */
    bool raised;           /* a callback left an exception: Python must not be entered again */
} library_call;

/*
 * Sets the options from a dict, if any, and releases the GIL. Returns false, with an exception and
 * with the GIL still held, if a setting is wrong. Otherwise call_end must follow.
 */
bool call_begin(library_call *call, PyObject *settings);

/* Takes the GIL back. Returns false, with an exception, if the library or a callback failed. */
bool call_end(library_call *call, tw_status status);

/* Sets the exception that suits a failure, and returns NULL. */
PyObject *raise_error(tw_status status, const tw_error *error);

/* Turns text from the library into a str and frees it, or raises the failure. */
PyObject *take_text(tw_status status, char *text, const tw_error *error);

#endif
