/* When the coefficients of a linear model are right, whatever the scales of its columns. */
#ifndef TW_SOLVER_ACCURACY_H
#define TW_SOLVER_ACCURACY_H

#include "objective/risk.h"
#include "solver/solver.h"

/*
 * The largest change that `step` makes to any coefficient, relative to that coefficient or, for a
 * small one, to a tenth of the typical one. `scale` makes the coefficients comparable.
 */
double tw_relative_change(const tw_risk *risk, const double *scale, const double *parameters,
                          const double *step);

/* The relative error at which to stop: six digits, or more where passes cost next to nothing. */
double tw_wanted_accuracy(const tw_risk *risk);

/* Ends a run that rounding keeps from going further. `size` is that of the objective's values. */
void tw_finish_stalled(tw_run *run, double size);

#endif
