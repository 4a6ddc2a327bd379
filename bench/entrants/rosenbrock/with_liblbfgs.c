#include <lbfgs.h>
#include <stddef.h>

#include "rosenbrock.h"

static double evaluate(void *context, const double *x, double *gradient, int size, double step)
{
    return rosenbrock(size, x, gradient);
}

bool minimize(long size, double *x, double tolerance)
{
    lbfgs_parameter_t parameters;

    lbfgs_parameter_init(&parameters);
    parameters.epsilon = tolerance;
    const int code = lbfgs((int)size, x, NULL, evaluate, NULL, NULL, &parameters);
    return code >= 0 || code == LBFGSERR_ROUNDING_ERROR;
}
