/* The extended Rosenbrock function, and the one call that each library provides. */
#ifndef ROSENBROCK_H
#define ROSENBROCK_H

#include <stdbool.h>

double rosenbrock(long size, const double *x, double *gradient);

/* Moves x to the minimum. */
bool minimize(long size, double *x, double tolerance);

#endif
