/* What the Newton-like solvers of a smooth risk share. Each only chooses the directions. */
#ifndef TW_SOLVER_STEPPER_H
#define TW_SOLVER_STEPPER_H

#include "solver/line_search.h"
#include "solver/preconditioner.h"
#include "solver/risk_solvers.h"

typedef struct tw_stepper {
    tw_risk *risk;
    tw_preconditioner preconditioner;
    tw_line line;
    double first_value;
    double decrement; /* squared: minus the slope along the direction */
    double change; /* to the coefficients, relative, as the direction last judged would make it */
    double shrinkage; /* of the decrement's root, since the direction before */
} tw_stepper;

/* Evaluates nothing yet. */
tw_status tw_stepper_init(tw_stepper *stepper, tw_run *run, tw_preconditioner_kind kind,
                          tw_error *err);

/* Evaluates the starting point, having first improved it on samples of the rows if that pays. */
tw_status tw_stepper_begin(tw_stepper *stepper, tw_run *run, tw_error *err);

/* Sets the direction to the preconditioned gradient's opposite. */
void tw_stepper_aim(tw_stepper *stepper, const tw_run *run);

/* Takes note of a new direction: sets `decrement`, `shrinkage` and the run's gap. */
void tw_stepper_measure(tw_stepper *stepper, tw_run *run);

/*
 * Finishes the run, with the direction as a last step, if that leaves the coefficients right.
 * `doubt` is the direction's own relative error. A `trusted` direction is as good as they get, so
 * if it stops shrinking, rounding is the cause.
 */
void tw_stepper_judge(tw_stepper *stepper, tw_run *run, double doubt, bool trusted);

/* Ends a run that can get no further: converged if the gap is no more than rounding explains. */
void tw_stepper_stall(const tw_stepper *stepper, tw_run *run);

/* Searches along the direction. If a trusted one leads nowhere, the run is finished. */
tw_status tw_stepper_move(tw_stepper *stepper, tw_run *run, bool trusted, tw_error *err);

/* Whether the run can go on: it is not finished, and its value and gradient are finite. */
bool tw_stepper_is_sound(const tw_run *run);

/* The sampling part of tw_stepper_begin. */
tw_status tw_warm_start(tw_stepper *stepper, tw_run *run, tw_error *err);

#endif
