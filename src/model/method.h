/* Which solver fits a linear model: the one place that matches solvers to losses and penalties. */
#ifndef TW_MODEL_METHOD_H
#define TW_MODEL_METHOD_H

#include "objective/risk.h"
#include "solver/solver.h"

/* For any method but the textbook ones. One that cannot do the job is an error naming those that
 * can. */
tw_status tw_choose_solver(const tw_risk *risk, const char *method, const tw_solver **solver,
                           tw_error *err);

#endif
