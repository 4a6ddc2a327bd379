/* thalweg._core.Data: a tw_data, with the Python buffers that it borrows. */
#ifndef TW_PYTHON_DATA_H
#define TW_PYTHON_DATA_H

#include "call.h"

extern PyType_Spec data_spec;
extern PyTypeObject *data_type;
extern PyMethodDef data_functions[];

/* The handle inside a Data; NULL, with an exception, for any other object. */
const tw_data *data_of(PyObject *object);

/* Parses the arguments (data, settings) and begins a call, or returns NULL with an exception. */
const tw_data *call_begin_on_data(library_call *call, PyObject *args);

#endif
