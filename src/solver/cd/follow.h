/* Carries a converged run of the cd solver on through further penalties. */
#ifndef TW_SOLVER_CD_FOLLOW_H
#define TW_SOLVER_CD_FOLLOW_H

#include "solver/solver.h"

/* The penalties may differ in strength, but not in which parameters they leave free. */
typedef struct tw_sequence {
    int64_t next, end; /* the run is at the solution before `next`, and still is afterwards */

    /* Gives the objective one of the penalties. */
    tw_status (*select)(void *context, int64_t index, tw_error *err);

    /* Sees each solution once and in order, when it has been checked on all rows and columns. */
    tw_status (*keep)(void *context, int64_t index, const tw_run *run, tw_error *err);
    void *context;
} tw_sequence;

/*
 * Keeps the columns, the Hessian and its factor from one penalty to the next. It stops short of
 * `end` at a penalty that proves hard, and leaves the parameters as a start for that one.
 */
tw_status tw_cd_follow(tw_run *run, tw_sequence *sequence, tw_error *err);

#endif
