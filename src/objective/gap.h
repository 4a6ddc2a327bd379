/* How far a penalised risk can be above its minimum. */
#ifndef TW_OBJECTIVE_GAP_H
#define TW_OBJECTIVE_GAP_H

#include "objective/risk.h"

/* The point at which the risk was last evaluated, with what tw_objective_evaluate gave. */
typedef struct tw_gap_request {
    const double *parameters;
    double value;
    const double *gradient;

    /*
     * If Newton's method has converged, its last step, which is longer than the way left to go;
     * else NULL. Duality alone says nothing while a free parameter has any slope at all. This makes
     * the gap an estimate.
     */
    const double *last_step;

    const double *row_slopes; /* for a loss with a kink, the slope claimed for each row */
} tw_gap_request;

/* A duality gap for a built-in loss; NaN for a loss that is not known to be convex. */
tw_status tw_duality_gap(const tw_risk *risk, tw_gap_request request, double *gap, tw_error *err);

#endif
