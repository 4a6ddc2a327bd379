#include "call.h"

#include <errno.h>
#include <string.h>

#include "arrays.h"
#include "callbacks.h"
#include "model.h"

static PyObject *decode(const char *text)
{
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

PyObject *raise_error(tw_status status, const tw_error *error)
{
    if (status == TW_ERROR_MEMORY && !error->message[0])
        return PyErr_NoMemory();
    PyObject *message = decode(error->message);
    if (!message)
        return NULL;

    if (status == TW_ERROR_IO) {
        /* The constructor picks the subclass, such as FileNotFoundError, from the code. */
        const int code = error->system_code ? error->system_code : EIO;
        PyObject *arguments = Py_BuildValue("(iO)", code, message);
        if (arguments)
            PyErr_SetObject(PyExc_OSError, arguments);
        Py_XDECREF(arguments);
    } else {
        PyErr_SetObject(status == TW_ERROR_MEMORY ? PyExc_MemoryError : PyExc_ValueError, message);
    }
    Py_DECREF(message);
    return NULL;
}

PyObject *take_text(tw_status status, char *text, const tw_error *error)
{
    PyObject *result = status == TW_OK ? decode(text) : raise_error(status, error);
    tw_free(text);
    return result;
}

static bool set_start(library_call *call, PyObject *start)
{
    Py_buffer *values = &call->start_values;

    if (Py_IS_TYPE(start, model_type))
        tw_options_set_start(call->options, model_of(start));
    else if (borrow_vector(start, "start", "d", values))
        tw_options_set_start_values(call->options, values->buf, values->shape[0]);
    return !PyErr_Occurred();
}

static bool set_communicator(library_call *call, PyObject *fields)
{
    tw_communicator link = {
        .allreduce = call_allreduce, .allgather = call_allgather, .context = call};

    if (!PyArg_ParseTuple(fields, "iiOO", &link.rank, &link.size, &call->allreduce,
                          &call->allgather))
        return false;
    call->ranks = link.size;
    tw_options_set_communicator(call->options, &link);
    return true;
}

/* The settings that hold an object, not text. Returns false, perhaps raising, for any other. */
static bool set_object(library_call *call, const char *name, PyObject *value)
{
    if (strcmp(name, "start") == 0)
        return set_start(call, value);
    if (strcmp(name, "communicator") == 0)
        return set_communicator(call, value);
    if (strcmp(name, "callback") == 0) {
        call->on_iterate = value;
        tw_options_on_iterate(call->options, call_on_iterate, call);
        return true;
    }
    if (strcmp(name, "loss") == 0 && PyCallable_Check(value)) {
        call->loss = value;
        tw_options_set_loss(call->options, call_loss, call);
        return true;
    }
    return false;
}

static bool set_option(library_call *call, PyObject *key, PyObject *value)
{
    const char *name = PyUnicode_AsUTF8AndSize(key, NULL);
    if (!name)
        return false;
    if (set_object(call, name, value))
        return true;
    if (PyErr_Occurred())
        return false;

    tw_status status = TW_OK;
    if (PyFloat_Check(value)) {
        status = tw_options_set_number(call->options, name, PyFloat_AsDouble(value), &call->error);
    } else {
        const char *text = NULL;
        if (!PyArg_Parse(value, "s", &text))
            return false;
        status = tw_options_set(call->options, name, text, &call->error);
    }
    if (status != TW_OK)
        raise_error(status, &call->error);
    return status == TW_OK;
}

static void release(library_call *call)
{
    tw_options_free(call->options);
    PyBuffer_Release(&call->start_values);
}

bool call_begin(library_call *call, PyObject *settings)
{
    *call = (library_call){0};
    const tw_status status = tw_options_new(&call->options, &call->error);
    if (status != TW_OK) {
        raise_error(status, &call->error);
        return false;
    }

    PyObject *key = NULL;
    PyObject *value = NULL;
    for (Py_ssize_t position = 0; settings && PyDict_Next(settings, &position, &key, &value);) {
        if (!set_option(call, key, value)) {
            release(call);
            return false;
        }
    }
    tw_options_on_progress(call->options, call_on_progress, call);
    call->thread = PyEval_SaveThread();
    return true;
}

bool call_end(library_call *call, tw_status status)
{
    PyEval_RestoreThread(call->thread);
    release(call);
    if (!call->raised && status != TW_OK)
        raise_error(status, &call->error);
    return !call->raised && status == TW_OK;
}
