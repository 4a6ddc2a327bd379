#include "arrays.h"

#include <stdlib.h>
#include <string.h>

bool buffer_holds(const Py_buffer *buffer, const char *codes)
{
    const char *format = buffer->format;
    return strlen(format) == 1 && strchr(codes, format[0]) &&
           (uintptr_t)buffer->buf % buffer->itemsize == 0;
}

bool borrow_vector(PyObject *source, const char *what, const char *codes, Py_buffer *buffer)
{
    if (PyObject_GetBuffer(source, buffer, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) < 0)
        return false;
    if (buffer->ndim != 1)
        PyErr_Format(PyExc_ValueError, "%s must have 1 dimension, not %d", what, buffer->ndim);
    else if (!buffer_holds(buffer, codes))
        PyErr_Format(PyExc_TypeError, "%s cannot have elements of type '%s'", what, buffer->format);
    else
        return true;
    PyBuffer_Release(buffer);
    return false;
}

bool borrow_numbers(PyObject *source, const char *what, int64_t count, Py_buffer *buffer)
{
    if (!borrow_vector(source, what, "d", buffer))
        return false;
    if (buffer->shape[0] == count)
        return true;
    PyErr_Format(PyExc_ValueError, "%s has %zd values, but %lld are needed", what, buffer->shape[0],
                 (long long)count);
    PyBuffer_Release(buffer);
    return false;
}

const char **borrow_texts(PyObject *tuple)
{
    const Py_ssize_t count = PyTuple_Size(tuple);
    if (count < 0)
        return NULL;
    const char **texts = PyMem_Calloc(count, sizeof *texts);
    if (!texts) {
        PyErr_NoMemory();
        return NULL;
    }
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!PyArg_Parse(PyTuple_GetItem(tuple, i), "y", &texts[i])) {
            PyMem_Free(texts);
            return NULL;
        }
    }
    return texts;
}

void object_free(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);
    PyObject_Free(self);
    Py_DECREF((PyObject *)type);
}

typedef struct view_object {
    PyObject base;
    PyObject *owner; /* NULL if the view itself owns the values, which are then writable */
    union {
        const double *values;
        void *exported; /* the protocol marks a buffer read-only with a flag, not with const */
    };
    int64_t count;
} view_object;

PyTypeObject *view_type;

PyObject *view_new(PyObject *owner, const double *values, int64_t count)
{
    view_object *view = (view_object *)PyType_GenericAlloc(view_type, 0);
    if (view) {
        view->owner = Py_XNewRef(owner);
        view->values = values;
        view->count = count;
    }
    return (PyObject *)view;
}

PyObject *view_adopt(double *values, int64_t count)
{
    PyObject *view = view_new(NULL, values, count);
    if (!view)
        free(values);
    return view;
}

static int view_export(PyObject *self, Py_buffer *buffer, int flags)
{
    const view_object *view = (view_object *)self;
    const Py_ssize_t size = view->count * (int64_t)sizeof(double);
    return PyBuffer_FillInfo(buffer, self, view->exported, size, view->owner != NULL, flags);
}

static void view_free(PyObject *self)
{
    const view_object *view = (view_object *)self;

    if (view->owner)
        Py_DECREF(view->owner);
    else
        free(view->exported);
    object_free(self);
}

PyType_Spec view_spec = {
    .name = "thalweg._core.View",
    .basicsize = sizeof(view_object),
    .flags = OPAQUE_TYPE_FLAGS,
    .slots = (PyType_Slot[]){{Py_bf_getbuffer, view_export}, {Py_tp_dealloc, view_free}, {0}},
};
