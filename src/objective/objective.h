/* What a solver minimises: a function of some parameters, plus a penalty on them. */
#ifndef TW_OBJECTIVE_OBJECTIVE_H
#define TW_OBJECTIVE_OBJECTIVE_H

#include "matrix/matrix.h"

/* sum_j l1[j] |w_j| + l2[j] w_j^2 / 2, within bounds. An array is NULL where it has no effect. */
typedef struct tw_penalty {
    const double *l1, *l2;
    const double *lower, *upper;
    const bool *held; /* parameters that keep their starting values */
} tw_penalty;

typedef struct tw_objective tw_objective;

/* None of these includes the penalty. A value that is not finite is a result, not a failure. */
typedef struct tw_objective_type {
    tw_status (*evaluate)(tw_objective *objective, const double *parameters, double *value,
                          double *gradient, tw_error *err);

    /* Optional: converts to the units that users see. */
    void (*publish)(const tw_objective *objective, const double *parameters, double *published);

    /* Optional: the Hessian, or a stand-in for it, at `parameters`, which were evaluated last. */
    tw_status (*hessian)(tw_objective *objective, const double *parameters, double *hessian,
                         tw_error *err);

    /* Optional, for a mean over `rows`: adds `factor` times the weighted gradients of some. */
    tw_status (*add_rows)(tw_objective *objective, const int64_t *rows, int64_t count,
                          double factor, const double *parameters, double *gradient, tw_error *err);
} tw_objective_type;

/* The first member of each implementation. */
struct tw_objective {
    const tw_objective_type *type;
    int64_t size;
    tw_penalty penalty;
    int64_t evaluations;

    const char *name;        /* of the value, for a log; NULL to go by the loss */
    const tw_examples *rows; /* that `add_rows` draws from */
};

/* The value with the whole penalty; the gradient with L2 but not L1, and zero where held. */
tw_status tw_objective_evaluate(tw_objective *objective, const double *parameters, double *value,
                                double *gradient, tw_error *err);

void tw_objective_publish(const tw_objective *objective, const double *parameters,
                          double *published);

double tw_penalty_value(const tw_penalty *penalty, int64_t size, const double *parameters);

/* Whether a gradient alone describes the penalty: no L1 and no bounds. */
static inline bool tw_penalty_is_smooth(const tw_penalty *penalty)
{
    return !penalty->l1 && !penalty->lower && !penalty->upper;
}

/* The length of the shortest subgradient that the bounds allow: zero at a minimum. */
double tw_gradient_norm(const tw_penalty *penalty, int64_t size, const double *parameters,
                        const double *gradient);

/* An element of one of the penalty's arrays. */
static inline double tw_element_or(const double *values, int64_t at, double otherwise)
{
    return values ? values[at] : otherwise;
}

#endif
