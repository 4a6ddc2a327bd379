/* Arrays in both directions through the buffer protocol, so NumPy is not needed to build. */
#ifndef TW_PYTHON_ARRAYS_H
#define TW_PYTHON_ARRAYS_H

#include <Python.h>
#include <stdbool.h>
#include <stdint.h>

extern PyType_Spec view_spec;
extern PyTypeObject *view_type;

/* Whether the elements are aligned, in native order, and of one of these `struct` module codes. */
bool buffer_holds(const Py_buffer *buffer, const char *codes);

/* Borrows a packed vector of one of these codes, or raises an error that names `what`. */
bool borrow_vector(PyObject *source, const char *what, const char *codes, Py_buffer *buffer);

/* Borrows exactly `count` packed doubles. */
bool borrow_numbers(PyObject *source, const char *what, int64_t count, Py_buffer *buffer);

/* A read-only buffer over doubles that `owner` keeps alive. */
PyObject *view_new(PyObject *owner, const double *values, int64_t count);

/* A writable buffer that takes over doubles from malloc. */
PyObject *view_adopt(double *values, int64_t count);

/* The contents of a tuple of bytes, for PyMem_Free. The tuple must outlive them. */
const char **borrow_texts(PyObject *tuple);

/* The last step of a destructor. */
void object_free(PyObject *self);

/* Only the functions of this module make its objects. */
#define OPAQUE_TYPE_FLAGS \
    (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION)

#endif
