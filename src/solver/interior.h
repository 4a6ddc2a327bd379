/* A primal-dual interior-point method for piecewise linear losses, under any penalty. */
#ifndef TW_SOLVER_INTERIOR_H
#define TW_SOLVER_INTERIOR_H

#include "objective/risk.h"

/* sum_i weight_i loss_i / weight_sum + linear . w + penalty(w), over the rows of `examples`. */
typedef struct tw_kinked_problem {
    const tw_risk *risk; /* for the loss, the penalty and the options */
    const tw_examples *examples;
    double weight_sum;
    const double *linear;      /* or NULL */
    const double *column_size; /* root mean squares */
    double accuracy; /* the barrier to end at, relative to a typical distance from a kink */
    bool careful;    /* take QR factors where Cholesky's lose digits, as the last steps' do */
} tw_kinked_problem;

typedef struct tw_kinked_result {
    double *parameters; /* the start, and then the solution */
    double *slopes;     /* the subgradient that each row has there */
    int64_t iterations; /* added to */
    bool converged;     /* false also if `linear` leaves the problem without a minimum */
} tw_kinked_result;

tw_status tw_interior_solve(const tw_kinked_problem *problem, tw_kinked_result *result,
                            tw_error *err);

#endif
