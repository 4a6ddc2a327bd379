/*
 * At a kink a solver for smooth functions sees a vast curvature, which makes its steps short
 * however far the minimum is. It then crawls, or takes the short steps for convergence.
 */
#ifndef TW_SOLVER_JAM_H
#define TW_SOLVER_JAM_H

#include "solver/solver.h"

/* Starts as {0}, and keeps its arrays in the run's arena. */
typedef struct tw_jam {
    double *extent; /* the largest size that each parameter was seen to have */
    double *point, *gradient;
    double earlier_value;
} tw_jam;

/* Call it at each iterate. It stalls a run that crawls along a kink or has ended on one. */
tw_status tw_jam_check(tw_jam *jam, tw_run *run, tw_error *err);

#endif
