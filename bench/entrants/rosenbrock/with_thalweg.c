#include <string.h>
#include <thalweg/thalweg.h>

#include "rosenbrock.h"

static bool evaluate(void *context, int64_t size, const double *x, double *value, double *gradient)
{
    *value = rosenbrock(size, x, gradient);
    return true;
}

bool minimize(long size, double *x, double tolerance)
{
    const tw_problem problem = {.function = evaluate, .size = size, .start = x};
    tw_model *result = NULL;

    if (tw_minimize(&problem, NULL, &result, NULL) != TW_OK)
        return false;
    memcpy(x, tw_model_describe(result)->coef, size * sizeof *x);
    tw_model_free(result);
    return true;
}
