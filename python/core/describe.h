/* What a model holds, as Python objects. Each is made only when it is asked for. */
#ifndef TW_PYTHON_DESCRIBE_H
#define TW_PYTHON_DESCRIBE_H

#include "call.h"

PyObject *describe_notes(const tw_note *notes, int64_t count);
PyObject *describe_metrics(const tw_metric *metrics, int64_t count);

/* Methods of Model; _core.pyi gives their types. */
PyObject *describe_outcome(PyObject *self, PyObject *unused);
PyObject *describe_field(PyObject *self, PyObject *name);
PyObject *describe_arrays(PyObject *self, PyObject *unused);
PyObject *describe_model_metrics(PyObject *self, PyObject *unused);
PyObject *describe_feature_names(PyObject *self, PyObject *unused);
PyObject *describe_class_names(PyObject *self, PyObject *unused);

#endif
