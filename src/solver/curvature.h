/* How sharply an objective curves, which is what limits a learning rate. */
#ifndef TW_SOLVER_CURVATURE_H
#define TW_SOLVER_CURVATURE_H

#include "objective/risk.h"
#include "solver/solver.h"

typedef struct tw_power_job {
    tw_objective *objective;
    const tw_options *options;
    const double *point; /* NULL for the origin */
    tw_penalty bounds;   /* that no evaluation may cross */
    double reach;        /* how far apart the gradients are that stand in for the Hessian */
    double tolerance;    /* it ends when an estimate gains less than this share */
} tw_power_job;

/* The largest eigenvalue of the Hessian at a point, from below, by power iteration. */
tw_status tw_largest_curvature(const tw_power_job *job, double *largest, tw_error *err);

/* The largest eigenvalue of X'WX / S for a risk's columns, to a few per cent. */
tw_status tw_largest_gram_eigenvalue(const tw_risk *risk, double *largest, tw_error *err);

/*
 * For an objective whose curvature has no known bound: a cautious figure from the run's iterate and
 * from the lowest point downhill of it. NaN if the gradient is zero.
 */
tw_status tw_probe_curvature(tw_run *run, bool smooth, double *curvature, tw_error *err);

/*
 * The size x size Hessian with L2 at the run's iterate, which was evaluated last: the objective's
 * own, or else from differences of gradients. `scratch` holds `size` numbers.
 */
tw_status tw_run_hessian(tw_run *run, double *hessian, double *scratch, tw_error *err);

#endif
