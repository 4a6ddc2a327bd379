#include "describe.h"

#include <stddef.h>
#include <string.h>

#include "arrays.h"
#include "model.h"

typedef PyObject *(*item_maker)(const void *source, int64_t index);

static PyObject *list_of(item_maker make, const void *source, int64_t count)
{
    PyObject *list = PyList_New(count);

    for (int64_t i = 0; list && i < count; i++) {
        PyObject *item = make(source, i);
        if (item)
            PyList_SetItem(list, i, item);
        else
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *make_note(const void *notes, int64_t index)
{
    const tw_note *note = (const tw_note *)notes + index;
    return Py_BuildValue("ss", note->code, note->message);
}

static PyObject *make_metric(const void *metrics, int64_t index)
{
    const tw_metric *metric = (const tw_metric *)metrics + index;
    return Py_BuildValue("ssdd", metric->rows, metric->name, metric->value, metric->baseline);
}

static PyObject *make_feature_name(const void *model, int64_t index)
{
    tw_name_scratch scratch;
    return PyUnicode_FromString(tw_model_feature_name(model, index, &scratch));
}

static PyObject *make_class_name(const void *model, int64_t index)
{
    return PyUnicode_FromString(tw_model_class_name(model, index));
}

PyObject *describe_notes(const tw_note *notes, int64_t count)
{
    return list_of(make_note, notes, count);
}

PyObject *describe_metrics(const tw_metric *metrics, int64_t count)
{
    return list_of(make_metric, metrics, count);
}

static const tw_model_info *info_of(PyObject *self)
{
    return tw_model_describe(model_of(self));
}

PyObject *describe_outcome(PyObject *self, PyObject *unused)
{
    const tw_model_info *info = info_of(self);
    return Py_BuildValue("sN", tw_outcome_name(info->outcome),
                         describe_notes(info->notes, info->note_count));
}

PyObject *describe_model_metrics(PyObject *self, PyObject *unused)
{
    return describe_metrics(info_of(self)->metrics, info_of(self)->metric_count);
}

PyObject *describe_feature_names(PyObject *self, PyObject *unused)
{
    return list_of(make_feature_name, model_of(self), info_of(self)->features);
}

PyObject *describe_class_names(PyObject *self, PyObject *unused)
{
    const tw_model *model = model_of(self);
    return list_of(make_class_name, model, tw_model_class_count(model));
}

static PyObject *read_text(const void *field)
{
    return Py_BuildValue("z", *(const char *const *)field);
}

static PyObject *read_flag(const void *field)
{
    return PyBool_FromLong(*(const bool *)field);
}

static PyObject *read_integer(const void *field)
{
    return PyLong_FromLongLong(*(const int64_t *)field);
}

static PyObject *read_number(const void *field)
{
    return PyFloat_FromDouble(*(const double *)field);
}

/* clang-format off */
#define FIELD(kind, name) {#name, offsetof(tw_model_info, name), read_##kind}

static const struct {
    const char *name;
    size_t offset;
    PyObject *(*read)(const void *field);
} FIELDS[] = {
    FIELD(integer, outputs),     FIELD(integer, features),     FIELD(integer, iterations),
    FIELD(integer, evaluations), FIELD(integer, rows_read),    FIELD(integer, rows_used),
    FIELD(integer, trace.rows),  FIELD(integer, path.length),  FIELD(integer, path.chosen),
    FIELD(number, objective),    FIELD(number, grad_norm),     FIELD(number, gap),
    FIELD(number, l1),           FIELD(number, l2),            FIELD(number, rate),
    FIELD(number, deviance),     FIELD(number, null_deviance), FIELD(number, aic),
    FIELD(number, dispersion),   FIELD(flag, standardized),    FIELD(text, method),
    FIELD(text, loss),           FIELD(text, label),           FIELD(text, std_err_kind),
};
/* clang-format on */

PyObject *describe_field(PyObject *self, PyObject *name)
{
    const char *wanted = PyUnicode_AsUTF8AndSize(name, NULL);
    if (!wanted)
        return NULL;
    for (size_t i = 0; i < sizeof FIELDS / sizeof *FIELDS; i++)
        if (strcmp(wanted, FIELDS[i].name) == 0)
            return FIELDS[i].read((const char *)info_of(self) + FIELDS[i].offset);
    PyErr_SetObject(PyExc_KeyError, name);
    return NULL;
}

PyObject *describe_arrays(PyObject *self, PyObject *unused)
{
    const tw_model_info *info = info_of(self);
    const tw_path *path = &info->path;
    const int64_t coefficients = info->outputs * info->features;
    const struct {
        const char *name;
        const double *values;
        int64_t count;
    } arrays[] = {
        {"intercept", info->intercept, info->outputs},
        {"coef", info->coef, coefficients},
        {"intercept_std_err", info->intercept_std_err, info->outputs},
        {"std_err", info->std_err, coefficients},
        {"trace", info->trace.values, info->trace.rows * info->trace.columns},
        {"path.l1", path->l1, path->length},
        {"path.l2", path->l2, path->length},
        {"path.objective", path->objective, path->length},
        {"path.intercept", path->intercept, path->length * info->outputs},
        {"path.coef", path->coef, path->length * coefficients},
        {"path.cv_loss", path->cv_loss, path->length},
        {"path.cv_std_err", path->cv_std_err, path->length},
    };

    PyObject *views = PyDict_New();
    for (size_t i = 0; views && i < sizeof arrays / sizeof *arrays; i++) {
        if (!arrays[i].values)
            continue;
        PyObject *view = view_new(self, arrays[i].values, arrays[i].count);
        if (!view || PyDict_SetItemString(views, arrays[i].name, view) < 0)
            Py_CLEAR(views);
        Py_XDECREF(view);
    }
    return views;
}
