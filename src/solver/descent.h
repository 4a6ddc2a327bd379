/* The textbook methods: gd, sgd and every update rule. */
#ifndef TW_SOLVER_DESCENT_H
#define TW_SOLVER_DESCENT_H

#include "objective/quadratic.h"
#include "solver/stochastic.h"

/* For any method that tw_rule_find knows, on any objective. */
extern const tw_solver tw_descent_solver;

/* Refuses an option of the textbook methods that would have no effect on `options->method`. */
tw_status tw_check_descent_options(const tw_options *options, tw_error *err);

/* The rest is shared by the solver's own files. */

typedef struct tw_patience {
    bool watching;
    double best;
    double *best_parameters;
    int64_t best_iteration;
    double bar;     /* what the next improvement must get below */
    int64_t waited; /* epochs since the last one */
} tw_patience;

typedef struct tw_descent {
    tw_updater updater;
    tw_stochastic stochastic;
    tw_quadratic quadratic; /* if it has a size, it stands in for the run's objective */
    tw_objective *objective;

    int64_t updates;  /* the most that the run may make */
    double rate;      /* as given or derived */
    double *gradient; /* at the weights, which are not the run's iterate if that is a mean */
    double value;
    double *origin; /* of a backtracking search, followed by the gradient there */

    double first_value, last_value;
    int64_t rises;      /* of the value, in a row */
    double stable_rate; /* the largest; NaN until it is needed, infinite if it is not known */
    tw_patience patience;
} tw_descent;

static inline bool tw_descent_is_stochastic(const tw_descent *descent)
{
    return descent->stochastic.per_epoch > 1;
}

/* Sets `rate` to one that is safe for this objective, from the evaluated start. */
tw_status tw_descent_derive_rate(tw_descent *descent, tw_run *run, tw_error *err);

/* Sets `stable_rate`, if it is not yet set. */
tw_status tw_descent_find_stable_rate(tw_descent *descent, tw_run *run, tw_error *err);

/* Finishes the run if its latest value shows that it is diverging. */
tw_status tw_descent_watch_divergence(tw_descent *descent, tw_run *run, tw_error *err);

/* Notes why the run diverged or was slow, and finds the true minimum where that is cheap. */
tw_status tw_descent_explain(tw_descent *descent, tw_run *run, tw_error *err);

/* At the end of an epoch: early stopping, and the plateau schedule. */
tw_status tw_descent_watch_progress(tw_descent *descent, tw_run *run, tw_error *err);

/* Goes back to the best iterate, if early stopping kept one. */
tw_status tw_descent_keep_best(tw_descent *descent, tw_run *run, tw_error *err);

#endif
