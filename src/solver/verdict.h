/*
 * A second look at where a general solver has stopped. A wrong gradient is named, a stall at a kink
 * goes on to the bundle method, and a saddle, maximum or plateau is not called a minimum.
 */
#ifndef TW_SOLVER_VERDICT_H
#define TW_SOLVER_VERDICT_H

#include "solver/jam.h"

typedef struct tw_verdict {
    const tw_solver *solver; /* to go on with from a saddle; NULL only reports what is found */
    bool doubts_gradient;    /* it is the caller's own */
    bool doubts_curvature;   /* the solver could stop at a saddle */

    /* The observer's own; they start at zero. */
    int reopened;
    bool bundled;
    double distance; /* of the last iterate from the origin */
    int64_t outward_steps;
    tw_jam jam;
} tw_verdict;

/* Add it before the tracer. */
tw_observer tw_verdict_observer(tw_verdict *verdict);

#endif
