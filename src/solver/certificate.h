/* How far a point can be from optimal, given a slope for each row that claims it is. */
#ifndef TW_SOLVER_CERTIFICATE_H
#define TW_SOLVER_CERTIFICATE_H

#include "objective/risk.h"
#include "solver/solver.h"

/* The gradient, with L2, that these slopes give. `scratch` holds a double for each row. */
void tw_subgradient(const tw_risk *risk, const double *slopes, const double *parameters,
                    double *scratch, double *gradient);

/* How much of one parameter's slope its L1 term and its bounds do not answer. */
double tw_excess_slope(const tw_penalty *penalty, const double *parameters, const double *gradient,
                       int64_t j);

/*
 * For a run on a risk just evaluated: estimates its duality gap. For a loss with a kink, it also
 * replaces the gradient with the subgradient that the slopes give. `scratch` holds a double for
 * each row.
 */
void tw_certify(tw_run *run, const double *slopes, double *scratch);

/*
 * For a run that has ended: puts a bound in place of the estimate. A converged run keeps that if
 * its loss is smooth, where a bound is not worth its pass, or if a coefficient has no penalty,
 * where the least slope leaves no bound.
 */
tw_status tw_bound_gap(tw_run *run, const double *slopes, tw_error *err);

#endif
