/* A linear model's objective and parameters: what stays the same from one penalty to the next. */
#ifndef TW_MODEL_LINEAR_H
#define TW_MODEL_LINEAR_H

#include "matrix/basis.h"
#include "objective/risk.h"
#include "prepare/plan.h"
#include "solver/solver.h"

/* What the risk's parameters are coefficients of. */
typedef enum tw_coordinates {
    TW_COORDINATES_CENTRED, /* for the solvers that go to the optimum; the risk keeps its rows */
    TW_COORDINATES_GIVEN,
    TW_COORDINATES_STANDARDISED
} tw_coordinates;

/* What every penalty that the model will be given is known to do. */
typedef enum tw_restraint {
    TW_RESTRAINT_UNKNOWN,
    TW_RESTRAINT_SOME, /* it holds every coefficient */
    TW_RESTRAINT_RIDGE /* and by L2 alone */
} tw_restraint;

typedef struct tw_linear_request {
    const tw_examples *examples;
    const tw_loss *loss;
    const tw_options *options;
    const tw_plan *plan; /* to find the columns that --lower, --upper and --penalty-factor name */
    bool standardize;    /* the penalty applies to standardised columns */
    tw_coordinates coordinates;
    tw_restraint restraint; /* if known, the risk may be one of fewer columns than the examples' */
} tw_linear_request;

typedef struct tw_linear {
    tw_risk risk;
    tw_basis basis;
    tw_examples narrowed; /* in that basis */
    double *narrow_coef;

    bool optimising;    /* its coordinates are TW_COORDINATES_CENTRED */
    double *parameters; /* start at zero */

    /* For each of the risk's `width` columns: what l1 and l2 are multiplied by. */
    double *l1_factor, *l2_factor;
    double *l1, *l2;
    tw_arena arena;
} tw_linear;

/* Starts with no penalty but the bounds. It must not move. Free it whether or not this succeeds. */
tw_status tw_linear_init(tw_linear *linear, const tw_linear_request *request, tw_error *err);
void tw_linear_free(tw_linear *linear);

tw_status tw_linear_set_penalty(tw_linear *linear, double l1, double l2, tw_error *err);

/* Whether column j of the risk has neither a penalty nor a bound. */
bool tw_linear_is_free(const tw_linear *linear, int64_t column);

/* Sets the parameters to the model with these intercepts, if it has any, and nothing else. */
void tw_linear_start_flat(tw_linear *linear, const double *intercepts);

/* Softmax: makes the free columns' parameters sum to zero over the classes. No score changes. */
void tw_linear_balance(const tw_linear *linear, double *parameters);

/* Writes the parameters in the columns' own units: `outputs` intercepts, outputs x features. */
void tw_linear_publish(const tw_linear *linear, const double *parameters, double *intercept,
                       double *coef);

#endif
