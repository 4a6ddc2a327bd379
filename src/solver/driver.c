#include <math.h>

#include "base/text.h"
#include "base/vector.h"
#include "solver/solver.h"

void tw_run_observe(tw_run *run, tw_observer observer)
{
    tw_observer *vacant = run->observers;
    while (vacant->observe)
        vacant++;
    *vacant = observer;
}

void tw_run_stop(tw_run *run, tw_outcome outcome, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tw_vformat(run->reason, sizeof run->reason, format, arguments);
    va_end(arguments);
    tw_run_finish(run, outcome);
}

tw_status tw_run_measure_holdout(tw_run *run, tw_error *err)
{
    const int64_t size = run->objective->size;

    if (!run->holdout || !isnan(run->holdout_value))
        return TW_OK;
    if (!run->scratch)
        run->scratch = TW_NEW(&run->arena, double, 2 * size);
    TW_CHECK(tw_arena_check(&run->arena, err));
    tw_objective_publish(run->objective, run->parameters, run->scratch);
    return tw_objective_evaluate(run->holdout, run->scratch, &run->holdout_value,
                                 run->scratch + size, err);
}

/* Infinite at the start. `previous` is left holding this iterate. */
static double step_length(const tw_run *run, double *previous)
{
    const int64_t size = run->objective->size;

    tw_add_scaled(size, previous, -1.0, run->parameters, previous);
    const double length = run->iteration > 0 ? sqrt(tw_dot(size, previous, previous)) : INFINITY;
    tw_copy(size, run->parameters, previous);
    return length;
}

/* A solver's own budget comes second to convergence at the same iterate. */
static void apply_stopping_rules(tw_run *run, double *previous)
{
    const tw_objective *objective = run->objective;

    run->grad_norm =
        tw_gradient_norm(&objective->penalty, objective->size, run->parameters, run->gradient);
    if (!isfinite(run->value) || !isfinite(run->grad_norm))
        tw_run_stop(run, TW_DIVERGED, "the %s is not finite",
                    isfinite(run->value) ? "gradient" : "objective");
    else if (run->finished && run->outcome != TW_STOPPED)
        return;
    else if (run->grad_norm < run->tolerance)
        tw_run_stop(run, TW_CONVERGED, "gradient norm < %g", run->tolerance);
    else if (previous && step_length(run, previous) < run->options->step_tol)
        tw_run_stop(run, TW_CONVERGED, "step < %g", run->options->step_tol);
    else if (run->iteration >= run->limit && !run->finished)
        tw_run_stop(run, TW_MAX_ITER, "the limit of %lld iterations", (long long)run->limit);
}

static tw_status begin(const tw_solver *solver, tw_run *run, tw_error *err)
{
    const tw_options *options = run->options;

    run->gap = run->rate = run->holdout_value = NAN;
    run->tolerance = options->tol;
    run->limit = options->max_iter < 0 ? TW_DEFAULT_MAX_ITER : options->max_iter;
    run->progress_every = 1;
    run->gradient = TW_NEW(&run->arena, double, tw_round_up(run->objective->size, TW_MAX_LANES));
    TW_CHECK(tw_arena_check(&run->arena, err));
    return solver->start(run, err);
}

tw_status tw_solve(const tw_solver *solver, tw_run *run, tw_error *err)
{
    double *previous =
        isnan(run->options->step_tol) ? NULL : TW_NEW(&run->arena, double, run->objective->size);
    int64_t next_progress = 0;

    TW_CHECK(begin(solver, run, err));
    for (;; run->iteration++) {
        apply_stopping_rules(run, previous);
        for (int i = 0; i < TW_MOST_OBSERVERS && run->observers[i].observe; i++)
            TW_CHECK(run->observers[i].observe(run->observers[i].context, run, err));
        if (run->finished)
            return solver->finish ? solver->finish(run, err) : TW_OK;
        if (run->iteration >= next_progress) {
            TW_CHECK(tw_progress(run->options, "fitting", NAN, err));
            next_progress = run->iteration + run->progress_every;
        }
        run->holdout_value = NAN;
        const tw_solver *successor = run->successor;
        run->successor = NULL;
        solver = successor ? successor : solver;
        TW_CHECK(successor ? solver->start(run, err) : solver->step(run, err));
    }
}
