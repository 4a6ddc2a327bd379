/* Solvers that need nothing of an objective but its derivatives. All take L1 and bounds. */
#ifndef TW_SOLVER_GENERAL_H
#define TW_SOLVER_GENERAL_H

#include "solver/solver.h"

/* Newton's method in a trust region. With a Gauss-Newton matrix it is Levenberg-Marquardt. */
extern const tw_solver tw_trust_solver;

extern const tw_solver tw_lbfgs_solver;

/* For a linear or nonlinear model whose loss has kinks: ever sharper smooth losses in turn. */
extern const tw_solver tw_smoothing_solver;

/* For a few parameters at a kink of the objective itself, where the others stall. */
extern const tw_solver tw_bundle_solver;

/* The box around an iterate in which L1 is linear and the bounds hold. */
typedef struct tw_box {
    double *slope;         /* the gradient with L1; zero for a parameter that must stay */
    double *lower, *upper; /* equal for one that must stay */
} tw_box;

tw_status tw_box_init(tw_box *box, tw_run *run, tw_error *err);
void tw_box_update(const tw_box *box, const tw_run *run);

/* Moves each parameter to the nearest value that its bounds allow. */
void tw_project(const tw_penalty *penalty, int64_t size, double *parameters);

bool tw_run_at_bound(const tw_run *run, int64_t j);

/* Ends a run in which no step lowers the value, as converged if rounding explains that. */
void tw_run_stall(tw_run *run, bool by_rounding);

/* Ends a run that has no finite optimum ahead of it. */
void tw_run_escape(tw_run *run);

/* Does so if the value or a parameter has run off towards infinity, and says whether it did. */
bool tw_run_escaped(tw_run *run);

#endif
