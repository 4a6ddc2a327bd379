/* A solver only takes steps. One driver owns stopping, divergence, observers and cancellation. */
#ifndef TW_SOLVER_SOLVER_H
#define TW_SOLVER_SOLVER_H

#include "base/notes.h"
#include "base/options.h"
#include "objective/objective.h"

typedef struct tw_run tw_run;

typedef struct tw_solver {
    const char *name;

    /* Both leave `value` and `gradient` those of `parameters`, and may call tw_run_finish. */
    tw_status (*start)(tw_run *run, tw_error *err);
    tw_status (*step)(tw_run *run, tw_error *err);

    /* Optional: has the last word, after the observers have seen the last iterate. */
    tw_status (*finish)(tw_run *run, tw_error *err);
} tw_solver;

/* Sees each iterate, the last with `finished` set, and may call tw_run_finish. */
typedef struct tw_observer {
    tw_status (*observe)(void *context, tw_run *run, tw_error *err);
    void *context;
} tw_observer;

enum { TW_MOST_OBSERVERS = 6, TW_DEFAULT_MAX_ITER = 50000 };

struct tw_run {
    /* The caller sets these, and zeroes the rest. */
    tw_objective *objective;
    const tw_options *options;
    tw_notes *notes;    /* may be NULL */
    double *parameters; /* the start, and then each iterate */
    bool warm;          /* the start is a considered guess, which a solver should not replace */
    tw_observer observers[TW_MOST_OBSERVERS]; /* up to the first empty one */
    tw_objective *holdout; /* of published parameters, on rows that are not fitted; or NULL */

    /* The driver sets these from the options, and a solver may change them as it starts. */
    double tolerance; /* for the gradient norm; NaN for none */
    int64_t limit;    /* of iterations */
    int64_t progress_every;

    int64_t iteration; /* a step that makes several updates adds the further ones */
    double value;
    double *gradient; /* as tw_objective_evaluate gives it; padded to whole vectors */
    double grad_norm;
    double gap;  /* NaN if unknown */
    double rate; /* NaN without a learning rate */

    double holdout_value; /* NaN until tw_run_measure_holdout */
    int64_t next_traced;  /* the next iteration that the trace would keep */

    bool finished;
    tw_outcome outcome;
    char reason[64]; /* a phrase such as "5 epochs", or empty */
    bool stalled;    /* it ended because no step would lower the value */

    /* An observer may reopen a finished run by naming a solver to go on from `parameters`. */
    const tw_solver *successor;

    /* For a trust region, which sets them if they are NULL or 0. A later run may take them over. */
    double *scale; /* makes the parameters comparable */
    double radius; /* in those units */

    /* The true minimum in published units, where a textbook method knows it; else NULL. */
    const double *optimum;
    double optimum_value;

    double *scratch; /* the driver's */
    void *state;     /* the solver's, in `arena` */
    tw_arena arena;
};

/* Runs to the end. TW_OK means that `outcome` is set. Free the run's arena afterwards either way.
 */
tw_status tw_solve(const tw_solver *solver, tw_run *run, tw_error *err);

void tw_run_observe(tw_run *run, tw_observer observer);

static inline void tw_run_finish(tw_run *run, tw_outcome outcome)
{
    run->finished = true;
    run->outcome = outcome;
}

/* As tw_run_finish, with the reason. */
void tw_run_stop(tw_run *run, tw_outcome outcome, const char *format, ...) TW_PRINTF(3);

/* Sets `holdout_value` for this iterate, if there are held-out rows and it is not yet set. */
tw_status tw_run_measure_holdout(tw_run *run, tw_error *err);

static inline tw_status tw_run_evaluate(tw_run *run, tw_error *err)
{
    return tw_objective_evaluate(run->objective, run->parameters, &run->value, run->gradient, err);
}

#endif
