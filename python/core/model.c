#include "model.h"

#include <stdlib.h>

#include "arrays.h"
#include "data.h"
#include "describe.h"

typedef struct model_object {
    PyObject base;
    tw_model *handle;
} model_object;

PyTypeObject *model_type;

const tw_model *model_of(PyObject *object)
{
    if (Py_IS_TYPE(object, model_type))
        return ((model_object *)object)->handle;
    PyErr_SetString(PyExc_TypeError, "expected thalweg._core.Model");
    return NULL;
}

PyObject *model_adopt(tw_model *handle)
{
    PyObject *model = PyErr_Occurred() ? NULL : PyType_GenericAlloc(model_type, 0);
    if (model)
        ((model_object *)model)->handle = handle;
    else
        tw_model_free(handle);
    return model;
}

static void model_free(PyObject *self)
{
    tw_model_free(((model_object *)self)->handle);
    object_free(self);
}

static PyObject *load(PyObject *module, PyObject *args)
{
    const char *path;
    tw_model *model = NULL;
    library_call call;

    if (!PyArg_ParseTuple(args, "y", &path) || !call_begin(&call, NULL))
        return NULL;
    call_end(&call, tw_model_load(path, &model, &call.error));
    return model_adopt(model);
}

static PyObject *from_text(PyObject *module, PyObject *document)
{
    Py_ssize_t size;
    tw_model *model = NULL;
    library_call call;

    const char *text = PyUnicode_AsUTF8AndSize(document, &size);
    if (!text || !call_begin(&call, NULL))
        return NULL;
    call_end(&call, tw_model_from_text(text, size, &model, &call.error));
    return model_adopt(model);
}

static PyObject *save(PyObject *self, PyObject *args)
{
    const tw_model *model = model_of(self);
    const char *path;
    library_call call;

    if (!PyArg_ParseTuple(args, "y", &path) || !call_begin(&call, NULL) ||
        !call_end(&call, tw_model_save(model, path, &call.error)))
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *text_by(tw_status (*write)(const tw_model *, char **, tw_error *), PyObject *self)
{
    char *text = NULL;
    tw_error error;

    const tw_status status = write(model_of(self), &text, &error);
    return take_text(status, text, &error);
}

static PyObject *to_text(PyObject *self, PyObject *unused)
{
    return text_by(tw_model_to_text, self);
}

static PyObject *summary(PyObject *self, PyObject *unused)
{
    return text_by(tw_model_summary, self);
}

static PyObject *json(PyObject *self, PyObject *unused)
{
    return text_by(tw_model_json, self);
}

/* Room for the results of a call that has begun. If there is none, the call is ended. */
static double *new_results(library_call *call, int64_t count)
{
    double *values = reallocarray(NULL, count + 1, sizeof *values); /* never of size 0 */
    if (!values)
        call_end(call, TW_ERROR_MEMORY);
    return values;
}

static PyObject *predict(PyObject *self, PyObject *args)
{
    const tw_model *model = model_of(self);
    tw_findings *findings = NULL;
    PyObject *result = NULL;
    library_call call;

    const tw_data *data = call_begin_on_data(&call, args);
    if (!data)
        return NULL;
    const int64_t width = tw_predict_width(model, call.options);
    const int64_t count = tw_data_rows(data) * width;
    double *values = new_results(&call, count);
    if (values &&
        call_end(&call, tw_predict(model, data, call.options, values, &findings, &call.error)))
        result = Py_BuildValue("NLN", view_adopt(values, count), (long long)width,
                               describe_notes(findings->notes, findings->note_count));
    else
        free(values);
    tw_findings_free(findings);
    return result;
}

static PyObject *path_scores(PyObject *self, PyObject *args)
{
    const tw_model *model = model_of(self);
    const tw_model_info *info = tw_model_describe(model);
    library_call call;

    const tw_data *data = call_begin_on_data(&call, args);
    if (!data)
        return NULL;
    const int64_t count = tw_data_rows(data) * info->path.length * info->outputs;
    double *scores = new_results(&call, count);
    if (scores && call_end(&call, tw_path_scores(model, data, call.options, scores, &call.error)))
        return view_adopt(scores, count);
    free(scores);
    return NULL;
}

static PyObject *evaluate(PyObject *self, PyObject *args)
{
    const tw_model *model = model_of(self);
    tw_findings *findings = NULL;
    PyObject *result = NULL;
    library_call call;

    const tw_data *data = call_begin_on_data(&call, args);
    if (data && call_end(&call, tw_evaluate(model, data, call.options, &findings, &call.error)))
        result = Py_BuildValue("NN", describe_metrics(findings->metrics, findings->metric_count),
                               describe_notes(findings->notes, findings->note_count));
    tw_findings_free(findings);
    return result;
}

PyMethodDef model_functions[] = {
    {"load", load, METH_VARARGS, NULL},
    {"from_text", from_text, METH_O, NULL},
    {0},
};

static PyMethodDef model_methods[] = {
    {"save", save, METH_VARARGS, NULL},
    {"to_text", to_text, METH_NOARGS, NULL},
    {"summary", summary, METH_NOARGS, NULL},
    {"json", json, METH_NOARGS, NULL},
    {"predict", predict, METH_VARARGS, NULL},
    {"path_scores", path_scores, METH_VARARGS, NULL},
    {"evaluate", evaluate, METH_VARARGS, NULL},
    {"outcome", describe_outcome, METH_NOARGS, NULL},
    {"field", describe_field, METH_O, NULL},
    {"arrays", describe_arrays, METH_NOARGS, NULL},
    {"metrics", describe_model_metrics, METH_NOARGS, NULL},
    {"feature_names", describe_feature_names, METH_NOARGS, NULL},
    {"class_names", describe_class_names, METH_NOARGS, NULL},
    {0},
};

PyType_Spec model_spec = {
    .name = "thalweg._core.Model",
    .basicsize = sizeof(model_object),
    .flags = OPAQUE_TYPE_FLAGS,
    .slots = (PyType_Slot[]){{Py_tp_methods, model_methods}, {Py_tp_dealloc, model_free}, {0}},
};
