/* The empirical risk of a nonlinear model, whose score is an expression in its parameters. */
#ifndef TW_OBJECTIVE_CURVE_H
#define TW_OBJECTIVE_CURVE_H

#include "expr/program.h"
#include "loss/loss.h"
#include "objective/objective.h"

typedef struct tw_curve_request {
    tw_expr *expr;      /* need not outlive the call */
    const int *numbers; /* of the parameters among its names, and then of the columns */
    int parameter_count;
    const tw_examples *examples; /* the columns are one COLUMNS block of doubles */
    const tw_loss *loss;
    bool second_order; /* each evaluation also sums the Gauss-Newton matrix, for `hessian` */
} tw_curve_request;

typedef struct tw_curve {
    tw_objective objective; /* its `rows` are the examples */
    const tw_loss *loss;
    bool second_order;
    double weight_sum;

    tw_program program; /* the score, then its derivative in each parameter */
    const int *numbers;
    int parts;
    struct tw_curve_part *part;
} tw_curve;

/* It lives in `arena`. */
tw_status tw_curve_new(const tw_curve_request *request, tw_arena *arena, tw_curve **curve,
                       tw_error *err);

/* The curve that an objective is, or NULL if it is something else. */
tw_curve *tw_curve_of(tw_objective *objective);

/*
 * Fills each row's score, offset included, and unless `jacobian` is NULL, its derivatives:
 * parameters x rows, zero for a row of no weight.
 */
void tw_curve_linearise(const tw_curve *curve, const double *parameters, double *scores,
                        double *jacobian);

#endif
