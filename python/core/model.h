/* thalweg._core.Model: an immutable tw_model. */
#ifndef TW_PYTHON_MODEL_H
#define TW_PYTHON_MODEL_H

#include "call.h"

extern PyType_Spec model_spec;
extern PyTypeObject *model_type;
extern PyMethodDef model_functions[];

/* The handle inside a Model; NULL, with an exception, for any other object. */
const tw_model *model_of(PyObject *object);

/* Takes over a handle: wraps it, or frees it if an exception is set. */
PyObject *model_adopt(tw_model *handle);

#endif
