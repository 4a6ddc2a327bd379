/* The observer that keeps a run's trace and shows iterates to the caller's callback. */
#ifndef TW_SOLVER_TRACE_H
#define TW_SOLVER_TRACE_H

#include "solver/solver.h"

enum { TW_MOST_TRACED_PARAMETERS = 200 };

/* Starts as {0}. */
typedef struct tw_tracer {
    bool values_only; /* the run's parameters are not the model's */
    tw_buffer rows;
    int64_t columns;
    double *published;
} tw_tracer;

/* Add it after any observer that may finish the run, so that it sees the last iterate as such. */
tw_observer tw_tracer_observer(tw_tracer *tracer);

/* Copies the trace into `arena`, whose owner checks it. */
tw_trace tw_tracer_result(const tw_tracer *tracer, tw_arena *arena);
void tw_tracer_free(tw_tracer *tracer);

#endif
