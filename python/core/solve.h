/* Fitting, minimising and reporting: the calls that take a Data or a function to minimise. */
#ifndef TW_PYTHON_SOLVE_H
#define TW_PYTHON_SOLVE_H

#include "call.h"

extern PyMethodDef solve_functions[];

#endif
