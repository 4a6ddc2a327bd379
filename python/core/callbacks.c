#include "callbacks.h"

#include <string.h>
#include <time.h>

#include "arrays.h"

/* Taking the GIL can mean waiting 5 ms for another thread, so it is not taken at every chance. */
static const double SECONDS_BETWEEN_SIGNAL_CHECKS = 0.05;

static bool enter_python(library_call *call)
{
    if (!call->raised)
        PyEval_RestoreThread(call->thread);
    return !call->raised;
}

static bool leave_python(library_call *call)
{
    call->raised = PyErr_Occurred() != NULL;
    call->thread = PyEval_SaveThread();
    return !call->raised;
}

bool call_on_progress(void *context, const char *stage, double fraction)
{
    library_call *call = context;
    struct timespec clock;

    clock_gettime(CLOCK_MONOTONIC_COARSE, &clock);
    const double now = clock.tv_sec + 1e-9 * clock.tv_nsec;
    if (now < call->signals_due)
        return !call->raised;

    const bool just_begun = call->signals_due == 0.0;
    call->signals_due = now + SECONDS_BETWEEN_SIGNAL_CHECKS;
    if (just_begun || !enter_python(call))
        return !call->raised;
    PyErr_CheckSignals();
    return leave_python(call);
}

/* Python code may keep or change what it is given, so it never sees the solver's own memory. */
static PyObject *copy_numbers(const double *values, int64_t count)
{
    return PyByteArray_FromStringAndSize((const char *)values, count * (int64_t)sizeof *values);
}

static bool store_numbers(PyObject *source, const char *what, int64_t count, double *values)
{
    Py_buffer buffer;

    if (!borrow_numbers(source, what, count, &buffer))
        return false;
    memcpy(values, buffer.buf, buffer.len);
    PyBuffer_Release(&buffer);
    return true;
}

bool call_on_iterate(void *context, const tw_iterate *iterate)
{
    library_call *call = context;

    if (!enter_python(call))
        return false;
    PyObject *answer = PyObject_CallFunction(
        call->on_iterate, "LddddNO", (long long)iterate->iteration, iterate->objective,
        iterate->grad_norm, iterate->rate, iterate->holdout,
        copy_numbers(iterate->parameters, iterate->size), iterate->last ? Py_True : Py_False);
    const bool go_on = answer == Py_True;
    Py_XDECREF(answer);
    return leave_python(call) && go_on;
}

bool call_loss(void *context, int64_t count, const double *y, const double *pred, double *value,
               double *slope)
{
    library_call *call = context;
    PyObject *values = NULL;
    PyObject *slopes = NULL;

    if (!enter_python(call))
        return false;
    PyObject *pair =
        PyObject_CallFunction(call->loss, "NN", copy_numbers(y, count), copy_numbers(pred, count));
    if (pair && PyArg_ParseTuple(pair, "OO", &values, &slopes) &&
        store_numbers(values, "the loss", count, value))
        store_numbers(slopes, "the slope of the loss", count, slope);
    Py_XDECREF(pair);
    return leave_python(call);
}

bool call_function(void *context, int64_t size, const double *x, double *value, double *gradient)
{
    library_call *call = context;
    PyObject *slopes = NULL;

    if (!enter_python(call))
        return false;
    PyObject *pair = PyObject_CallFunction(call->function, "N", copy_numbers(x, size));
    if (pair && PyArg_ParseTuple(pair, "dO", value, &slopes))
        store_numbers(slopes, "the gradient", size, gradient);
    Py_XDECREF(pair);
    return leave_python(call);
}

/* An exception that is already pending waits, because the other ranks must be told of it. */
static bool exchange(library_call *call, PyObject *function, const void *own, int64_t size,
                     void *result, int64_t result_size)
{
    PyObject *type, *pending, *traceback;
    Py_buffer received = {0};

    PyEval_RestoreThread(call->thread);
    PyErr_Fetch(&type, &pending, &traceback);
    PyObject *answer = PyObject_CallFunction(function, "N", PyBytes_FromStringAndSize(own, size));
    if (answer && PyObject_GetBuffer(answer, &received, PyBUF_SIMPLE) == 0) {
        if (received.len == result_size)
            memcpy(result, received.buf, received.len);
        else
            PyErr_Format(PyExc_ValueError, "the communicator returned %zd bytes, not %lld",
                         received.len, (long long)result_size);
        PyBuffer_Release(&received);
    }
    Py_XDECREF(answer);

    const bool done = !PyErr_Occurred();
    if (type)
        PyErr_Restore(type, pending, traceback);
    leave_python(call);
    return done;
}

bool call_allreduce(void *context, double *values, int64_t count)
{
    library_call *call = context;
    const int64_t size = count * (int64_t)sizeof *values;
    return exchange(call, call->allreduce, values, size, values, size);
}

bool call_allgather(void *context, const void *own, int64_t size, void *all)
{
    library_call *call = context;
    return exchange(call, call->allgather, own, size, all, size * call->ranks);
}
