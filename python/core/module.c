/* thalweg._core: the public C API, one call for one call. thalweg/_core.pyi gives the types. */
#include "arrays.h"
#include "data.h"
#include "model.h"
#include "solve.h"

static PyObject *option_at(PyObject *module, PyObject *args)
{
    int index;

    if (!PyArg_ParseTuple(args, "i", &index))
        return NULL;
    const tw_option_info *option = tw_option_at(index);
    if (!option)
        Py_RETURN_NONE;
    return Py_BuildValue("sINs", option->name, option->commands, PyBool_FromLong(option->front_end),
                         option->help);
}

static PyMethodDef option_functions[] = {
    {"option_at", option_at, METH_VARARGS, NULL},
    {0},
};

static bool add_type(PyObject *module, PyType_Spec *spec, PyTypeObject **type)
{
    *type = (PyTypeObject *)PyType_FromSpec(spec);
    return *type && PyModule_AddType(module, *type) == 0;
}

static bool fill_module(PyObject *module)
{
    return add_type(module, &view_spec, &view_type) && add_type(module, &data_spec, &data_type) &&
           add_type(module, &model_spec, &model_type) &&
           PyModule_AddFunctions(module, data_functions) == 0 &&
           PyModule_AddFunctions(module, model_functions) == 0 &&
           PyModule_AddFunctions(module, solve_functions) == 0 &&
           PyModule_AddStringConstant(module, "VERSION", tw_version()) == 0 &&
           PyModule_AddIntMacro(module, TW_FOR_FIT) == 0 &&
           PyModule_AddIntMacro(module, TW_FOR_PREDICT) == 0 &&
           PyModule_AddIntMacro(module, TW_FOR_EVAL) == 0 &&
           PyModule_AddIntMacro(module, TW_FOR_MINIMIZE) == 0;
}

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void)
{
    static PyModuleDef definition = {
        .m_base = PyModuleDef_HEAD_INIT,
        .m_name = "thalweg._core",
        .m_size = -1,
        .m_methods = option_functions,
    };

    PyObject *module = PyModule_Create(&definition);
    if (module && !fill_module(module))
        Py_CLEAR(module);
    return module;
}
