#include "solve.h"

#include "arrays.h"
#include "callbacks.h"
#include "data.h"
#include "model.h"

/* What a fit is of: rows, or else a function to minimise. */
typedef struct subject {
    const tw_data *data;
    tw_problem problem;
    PyObject *function;
    Py_buffer start, lower, upper;
} subject;

static bool borrow_bound(PyObject *source, const char *what, int64_t size, Py_buffer *bound)
{
    return source == Py_None || borrow_numbers(source, what, size, bound);
}

/* From a Data, an expression or (function, start, lower, upper). Release it even if this fails. */
static bool subject_borrow(subject *of, PyObject *source, library_call *call)
{
    PyObject *start, *lower, *upper;

    if (PyUnicode_Check(source))
        return PyArg_Parse(source, "s", &of->problem.expression);
    if (!PyTuple_Check(source)) {
        of->data = data_of(source);
        return of->data != NULL;
    }
    if (!PyArg_ParseTuple(source, "OOOO", &of->function, &start, &lower, &upper) ||
        !borrow_vector(start, "x0", "d", &of->start) ||
        !borrow_bound(lower, "the lower bound", of->start.shape[0], &of->lower) ||
        !borrow_bound(upper, "the upper bound", of->start.shape[0], &of->upper))
        return false;
    of->problem = (tw_problem){
        .function = call_function,
        .context = call,
        .size = of->start.shape[0],
        .start = of->start.buf,
        .lower = of->lower.buf,
        .upper = of->upper.buf,
    };
    return true;
}

static void subject_release(subject *of)
{
    PyBuffer_Release(&of->start);
    PyBuffer_Release(&of->lower);
    PyBuffer_Release(&of->upper);
}

/* Makes run `index` of a comparison, or the one fit that the options describe if it is negative. */
static tw_status solve_run(const subject *of, library_call *call, int index, tw_model **model)
{
    tw_options *run = NULL;
    tw_status status =
        index < 0 ? TW_OK : tw_options_for_run(call->options, index, &run, &call->error);
    const tw_options *options = run ? run : call->options;

    if (status == TW_OK)
        status = of->data ? tw_fit(of->data, options, model, &call->error)
                          : tw_minimize(&of->problem, options, model, &call->error);
    tw_options_free(run);
    return status;
}

static PyObject *solve(PyObject *module, PyObject *args)
{
    PyObject *source, *settings;
    int index = -1;
    subject of = {0};
    tw_model *model = NULL;
    library_call call;

    if (PyArg_ParseTuple(args, "OO!|i", &source, &PyDict_Type, &settings, &index) &&
        subject_borrow(&of, source, &call) && call_begin(&call, settings)) {
        call.function = of.function;
        call_end(&call, solve_run(&of, &call, index, &model));
    }
    subject_release(&of);
    return model_adopt(model);
}

static PyObject *run_count(PyObject *module, PyObject *args)
{
    PyObject *settings;
    library_call call;

    if (!PyArg_ParseTuple(args, "O!", &PyDict_Type, &settings) || !call_begin(&call, settings))
        return NULL;
    const int count = tw_options_run_count(call.options);
    return call_end(&call, TW_OK) ? PyLong_FromLong(count) : NULL;
}

/* The handles of a tuple of Models. */
typedef struct run_list {
    const tw_model **models;
    int count;
} run_list;

/* A converter for PyArg_ParseTuple. Whether or not it succeeds, `models` is for PyMem_Free. */
static int borrow_runs(PyObject *tuple, void *out)
{
    run_list *runs = out;

    runs->count = (int)PyTuple_Size(tuple);
    if (runs->count < 0)
        return false;
    runs->models = PyMem_Calloc(runs->count, sizeof(const tw_model *));
    if (!runs->models)
        return PyErr_NoMemory() != NULL;
    for (int i = 0; i < runs->count; i++) {
        runs->models[i] = model_of(PyTuple_GetItem(tuple, i));
        if (!runs->models[i])
            return false;
    }
    return true;
}

static PyObject *runs_summary(PyObject *module, PyObject *tuple)
{
    run_list runs = {0};
    PyObject *summary = NULL;
    char *text = NULL;
    tw_error error;

    if (borrow_runs(tuple, &runs)) {
        const tw_status status = tw_runs_summary(runs.models, runs.count, &text, &error);
        summary = take_text(status, text, &error);
    }
    PyMem_Free(runs.models);
    return summary;
}

static PyObject *save_trace(PyObject *module, PyObject *args)
{
    run_list runs = {0};
    const char *path;
    library_call call;

    if (PyArg_ParseTuple(args, "O&y", borrow_runs, &runs, &path) && call_begin(&call, NULL))
        call_end(&call, tw_trace_save(runs.models, runs.count, path, &call.error));
    PyMem_Free(runs.models);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

/* Gives the page as text, or writes it to `path` if there is one. */
static PyObject *make_report(const run_list *runs, const subject *of, const char *path,
                             library_call *call)
{
    const tw_report page = {
        .runs = runs->models,
        .run_count = runs->count,
        .data = of->data,
        .problem = of->function || of->problem.expression ? &of->problem : NULL,
    };
    char *html = NULL;

    call->function = of->function;
    if (call_end(call, path ? tw_report_save(&page, call->options, path, &call->error)
                            : tw_report_html(&page, call->options, &html, &call->error)))
        return path ? Py_NewRef(Py_None) : take_text(TW_OK, html, NULL);
    tw_free(html);
    return NULL;
}

static PyObject *report(PyObject *module, PyObject *args)
{
    PyObject *source, *settings, *result = NULL;
    const char *path = NULL;
    run_list runs = {0};
    subject of = {0};
    library_call call;

    if (PyArg_ParseTuple(args, "O&OO!|y", borrow_runs, &runs, &source, &PyDict_Type, &settings,
                         &path) &&
        (source == Py_None || subject_borrow(&of, source, &call)) && call_begin(&call, settings))
        result = make_report(&runs, &of, path, &call);
    subject_release(&of);
    PyMem_Free(runs.models);
    return result;
}

typedef tw_status (*analysis)(const tw_data *, const tw_options *, double **, int64_t *,
                              tw_error *);

static PyObject *analyse(analysis find, PyObject *args)
{
    double *values = NULL;
    int64_t count = 0;
    library_call call;

    const tw_data *data = call_begin_on_data(&call, args);
    if (data && call_end(&call, find(data, call.options, &values, &count, &call.error)))
        return view_adopt(values, count);
    tw_free(values);
    return NULL;
}

static PyObject *singular_values(PyObject *module, PyObject *args)
{
    return analyse(tw_singular_values, args);
}

static PyObject *leave_one_out(PyObject *module, PyObject *args)
{
    return analyse(tw_leave_one_out, args);
}

PyMethodDef solve_functions[] = {
    {"singular_values", singular_values, METH_VARARGS, NULL},
    {"leave_one_out", leave_one_out, METH_VARARGS, NULL},
    {"solve", solve, METH_VARARGS, NULL},
    {"report", report, METH_VARARGS, NULL},
    {"run_count", run_count, METH_VARARGS, NULL},
    {"runs_summary", runs_summary, METH_O, NULL},
    {"save_trace", save_trace, METH_VARARGS, NULL},
    {0},
};
