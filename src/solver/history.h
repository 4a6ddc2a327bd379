/* The memory of L-BFGS: recent steps, and how the gradient changed along each. */
#ifndef TW_SOLVER_HISTORY_H
#define TW_SOLVER_HISTORY_H

#include "solver/line_search.h"

enum { TW_HISTORY_LENGTH = 10 };

typedef struct tw_history {
    int64_t size;
    int length, count, newest;
    double *steps, *changes;              /* length x size */
    double curvatures[TW_HISTORY_LENGTH]; /* step . change */
    double flatness; /* the inverse of the curvature that the newest step met */
} tw_history;

/* Multiplies a vector by the first guess at the inverse Hessian, in place. */
typedef void (*tw_first_guess)(void *context, double *vector);

tw_status tw_history_init(tw_history *history, tw_run *run, tw_error *err);

/* Remembers the move that a line search just made, if it showed positive curvature. */
void tw_history_add(tw_history *history, const tw_line *line, const tw_run *run);

/* The quasi-Newton direction, by Nocedal's two loops. */
void tw_history_direction(const tw_history *history, const double *gradient, tw_first_guess guess,
                          void *context, double *direction);

#endif
