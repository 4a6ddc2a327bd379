#include <math.h>

#include "solver/solver.h"

enum { DEFAULT_MAX_ITER = 50000 };

void tw_run_observe(tw_run *run, tw_observer observer)
{
    tw_observer *vacant = run->observers;
    while (vacant->observe)
        vacant++;
    *vacant = observer;
}

static void apply_stopping_rules(tw_run *run)
{
    const tw_objective *objective = run->objective;
    const tw_options *options = run->options;

    run->grad_norm =
        tw_gradient_norm(&objective->penalty, objective->size, run->parameters, run->gradient);
    if (!isfinite(run->value) || !isfinite(run->grad_norm))
        tw_run_finish(run, TW_DIVERGED);
    else if (run->finished)
        return;
    else if (run->grad_norm < options->tol)
        tw_run_finish(run, TW_CONVERGED);
    else if (run->iteration >= (options->max_iter < 0 ? DEFAULT_MAX_ITER : options->max_iter))
        tw_run_finish(run, TW_MAX_ITER);
}

tw_status tw_solve(const tw_solver *solver, tw_run *run, tw_error *err)
{
    run->gap = run->rate = NAN;
    run->gradient = TW_NEW(&run->arena, double, run->objective->size);
    TW_CHECK(tw_arena_check(&run->arena, err));
    TW_CHECK(solver->start(run, err));

    for (;; run->iteration++) {
        apply_stopping_rules(run);
        for (int i = 0; i < TW_MOST_OBSERVERS && run->observers[i].observe; i++)
            TW_CHECK(run->observers[i].observe(run->observers[i].context, run, err));
        if (run->finished)
            return TW_OK;
        TW_CHECK(tw_progress(run->options, "fitting", NAN, err));
        TW_CHECK(solver->step(run, err));
    }
}
