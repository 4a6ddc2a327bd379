#include "data.h"

#include <string.h>

#include "arrays.h"
#include "model.h"

typedef struct data_object {
    PyObject base;
    tw_data *handle;
    Py_buffer values, indices, starts;
    Py_buffer roles[TW_ROLE_COUNT];
} data_object;

PyTypeObject *data_type;

const tw_data *data_of(PyObject *object)
{
    if (Py_IS_TYPE(object, data_type))
        return ((data_object *)object)->handle;
    PyErr_SetString(PyExc_TypeError, "expected thalweg._core.Data");
    return NULL;
}

const tw_data *call_begin_on_data(library_call *call, PyObject *args)
{
    PyObject *rows, *settings;

    if (!PyArg_ParseTuple(args, "O!O!", data_type, &rows, &PyDict_Type, &settings))
        return NULL;
    const tw_data *data = data_of(rows);
    return call_begin(call, settings) ? data : NULL;
}

static data_object *data_new(void)
{
    return (data_object *)PyType_GenericAlloc(data_type, 0);
}

static void data_free(PyObject *self)
{
    data_object *data = (data_object *)self;

    tw_data_free(data->handle);
    PyBuffer_Release(&data->values);
    PyBuffer_Release(&data->indices);
    PyBuffer_Release(&data->starts);
    for (int role = 0; role < TW_ROLE_COUNT; role++)
        PyBuffer_Release(&data->roles[role]);
    object_free(self);
}

/* Ends a constructor: gives the object, or drops it if an exception is set. */
static PyObject *data_finish(data_object *data)
{
    if (!PyErr_Occurred())
        return (PyObject *)data;
    Py_DECREF((PyObject *)data);
    return NULL;
}

static tw_real_type real_type(const Py_buffer *values)
{
    return values->itemsize == sizeof(float) ? TW_FLOAT32 : TW_FLOAT64;
}

/* Describes a buffer as a matrix, if the library can read it where it lies. */
static bool as_dense(const Py_buffer *buffer, tw_dense *x)
{
    if (buffer->ndim != 2 || !buffer_holds(buffer, "df"))
        return false;
    *x = (tw_dense){
        .values = buffer->buf,
        .type = real_type(buffer),
        .rows = buffer->shape[0],
        .columns = buffer->shape[1],
    };
    if (PyBuffer_IsContiguous(buffer, 'C'))
        return true;

    x->row_stride = buffer->strides[0] / buffer->itemsize;
    x->column_stride = buffer->strides[1] / buffer->itemsize;
    return (x->column_stride == 1 && x->row_stride >= x->columns) ||
           (x->row_stride == 1 && x->column_stride >= x->rows);
}

static PyObject *from_dense(PyObject *module, PyObject *array)
{
    data_object *data = data_new();
    tw_dense x;
    tw_error error;

    if (!data)
        return NULL;
    if (PyObject_GetBuffer(array, &data->values, PyBUF_RECORDS_RO) < 0)
        return data_finish(data);
    if (!as_dense(&data->values, &x)) {
        Py_DECREF((PyObject *)data);
        Py_RETURN_NONE;
    }
    const tw_status status = tw_data_from_dense(&x, &data->handle, &error);
    if (status != TW_OK)
        raise_error(status, &error);
    return data_finish(data);
}

/* The library takes pointers, so only here can it be seen that the arrays are long enough. */
static bool lengths_agree(const data_object *data, int64_t lines)
{
    const Py_buffer *starts = &data->starts;
    if (starts->itemsize != data->indices.itemsize || lines < 0 || starts->shape[0] != lines + 1)
        return false;
    const int64_t entries = starts->itemsize == sizeof(int32_t)
                                ? ((const int32_t *)starts->buf)[lines]
                                : ((const int64_t *)starts->buf)[lines];
    return entries <= data->values.shape[0] && entries <= data->indices.shape[0];
}

static PyObject *from_sparse(PyObject *module, PyObject *args)
{
    PyObject *values, *indices, *starts;
    long long rows, columns;
    int by_column;
    library_call call;

    if (!PyArg_ParseTuple(args, "OOO(LL)p", &values, &indices, &starts, &rows, &columns,
                          &by_column))
        return NULL;
    data_object *data = data_new();
    if (!data)
        return NULL;
    if (!borrow_vector(values, "X.data", "df", &data->values) ||
        !borrow_vector(indices, "X.indices", "ilq", &data->indices) ||
        !borrow_vector(starts, "X.indptr", "ilq", &data->starts))
        return data_finish(data);

    const tw_sparse x = {
        .values = data->values.buf,
        .indices = data->indices.buf,
        .starts = data->starts.buf,
        .type = real_type(&data->values),
        .index_type = data->starts.itemsize == sizeof(int32_t) ? TW_INT32 : TW_INT64,
        .rows = rows,
        .columns = columns,
        .by_column = by_column,
    };
    if (!lengths_agree(data, by_column ? columns : rows))
        PyErr_SetString(PyExc_ValueError, "the data, indices and indptr of X do not fit together");
    else if (call_begin(&call, NULL))
        call_end(&call, tw_data_from_sparse(&x, &data->handle, &call.error));
    return data_finish(data);
}

static PyObject *from_arrow(PyObject *module, PyObject *args)
{
    PyObject *capsule, *settings;
    library_call call;

    if (!PyArg_ParseTuple(args, "OO!", &capsule, &PyDict_Type, &settings))
        return NULL;
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, "arrow_array_stream");
    data_object *data = stream ? data_new() : NULL;
    if (!data)
        return NULL;
    if (call_begin(&call, settings))
        call_end(&call, tw_data_from_arrow(stream, call.options, &data->handle, &call.error));
    return data_finish(data);
}

static PyObject *from_files(PyObject *module, PyObject *args)
{
    PyObject *names, *settings, *reader = NULL;
    library_call call;

    if (!PyArg_ParseTuple(args, "OO!|O!", &names, &PyDict_Type, &settings, model_type, &reader))
        return NULL;
    data_object *data = data_new();
    if (!data)
        return NULL;

    const tw_model *model = reader ? model_of(reader) : NULL;
    const char **paths = borrow_texts(names);
    const int count = paths ? (int)PyTuple_Size(names) : 0;
    if (paths && call_begin(&call, settings))
        call_end(&call, model
                            ? tw_data_read_for(model, paths, count, call.options, &data->handle,
                                               &call.error)
                            : tw_data_read(paths, count, call.options, &data->handle, &call.error));
    PyMem_Free(paths);
    return data_finish(data);
}

static PyObject *set_numbers(PyObject *self, PyObject *args)
{
    static const char *const NAMES[TW_ROLE_COUNT] = {
        [TW_TARGET] = "y",
        [TW_WEIGHTS] = "weights",
        [TW_OFFSET] = "offset",
        [TW_EXPOSURE] = "exposure",
    };
    data_object *data = (data_object *)self;
    const char *name;
    PyObject *values;

    if (!PyArg_ParseTuple(args, "sO", &name, &values))
        return NULL;
    for (tw_role role = 0; role < TW_ROLE_COUNT; role++) {
        if (strcmp(name, NAMES[role]) != 0 || data->roles[role].obj)
            continue;
        if (!borrow_numbers(values, name, tw_data_rows(data->handle), &data->roles[role]))
            return NULL;
        tw_data_set(data->handle, role, data->roles[role].buf);
        Py_RETURN_NONE;
    }
    return PyErr_Format(PyExc_ValueError, "cannot set '%s'", name);
}

static PyObject *set_labels(PyObject *self, PyObject *args)
{
    tw_data *handle = ((data_object *)self)->handle;
    PyObject *source, *names;
    Py_buffer codes;
    tw_error error;

    if (!PyArg_ParseTuple(args, "OO", &source, &names) || !borrow_vector(source, "y", "i", &codes))
        return NULL;
    const char **labels = borrow_texts(names);
    if (labels && codes.shape[0] != tw_data_rows(handle)) {
        PyErr_Format(PyExc_ValueError, "y has %zd values, but %lld are needed", codes.shape[0],
                     (long long)tw_data_rows(handle));
    } else if (labels) {
        const tw_status status =
            tw_data_set_labels(handle, codes.buf, labels, (int32_t)PyTuple_Size(names), &error);
        if (status != TW_OK)
            raise_error(status, &error);
    }
    PyMem_Free(labels);
    PyBuffer_Release(&codes);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *count_rows(PyObject *self, PyObject *unused)
{
    return PyLong_FromLongLong(tw_data_rows(data_of(self)));
}

PyMethodDef data_functions[] = {
    {"from_dense", from_dense, METH_O, NULL},
    {"from_sparse", from_sparse, METH_VARARGS, NULL},
    {"from_arrow", from_arrow, METH_VARARGS, NULL},
    {"from_files", from_files, METH_VARARGS, NULL},
    {0},
};

static PyMethodDef data_methods[] = {
    {"rows", count_rows, METH_NOARGS, NULL},
    {"set_numbers", set_numbers, METH_VARARGS, NULL},
    {"set_labels", set_labels, METH_VARARGS, NULL},
    {0},
};

PyType_Spec data_spec = {
    .name = "thalweg._core.Data",
    .basicsize = sizeof(data_object),
    .flags = OPAQUE_TYPE_FLAGS,
    .slots = (PyType_Slot[]){{Py_tp_methods, data_methods}, {Py_tp_dealloc, data_free}, {0}},
};
