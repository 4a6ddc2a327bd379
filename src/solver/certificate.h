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
 * For a run on a risk just evaluated: sets its duality gap. For a loss with a kink, it also
 * replaces the gradient with the subgradient that the slopes give. `scratch` holds a double for
 * each row.
 */
void tw_certify(tw_run *run, const double *slopes, double *scratch);

#endif
