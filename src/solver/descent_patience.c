/* What a textbook method does when its loss stops improving: stop, or lower the rate. */
#include <math.h>

#include "base/vector.h"
#include "solver/descent.h"

static const double LEAST_SHARE_OF_RATE = 1e-6;

enum { DEFAULT_PATIENCE = 5 };

tw_status tw_descent_watch_progress(tw_descent *descent, tw_run *run, tw_error *err)
{
    const tw_options *options = run->options;
    const int64_t epochs = options->patience > 0 ? options->patience : DEFAULT_PATIENCE;
    tw_patience *patience = &descent->patience;
    tw_schedule *schedule = &descent->updater.schedule;

    if (!patience->best_parameters)
        patience->best_parameters = TW_NEW(&run->arena, double, run->objective->size);
    TW_CHECK(tw_arena_check(&run->arena, err));
    TW_CHECK(tw_run_measure_holdout(run, err));

    const double loss = run->holdout ? run->holdout_value : run->value;
    if (loss < patience->best) {
        patience->best = loss;
        patience->best_iteration = descent->updater.made;
        tw_copy(run->objective->size, run->parameters, patience->best_parameters);
    }
    patience->waited = loss < patience->bar ? 0 : patience->waited + 1;
    if (patience->waited == 0)
        patience->bar = loss - options->min_improvement;
    if (patience->waited < epochs)
        return TW_OK;

    if (schedule->kind == TW_SCHEDULE_PLATEAU && schedule->decay < 1.0 &&
        schedule->rate > LEAST_SHARE_OF_RATE * descent->rate) {
        schedule->rate *= schedule->decay;
        patience->waited = 0;
    } else {
        tw_run_stop(run, TW_STOPPED, "no better %s loss in %lld epoch%s",
                    run->holdout ? "holdout" : "training", (long long)epochs,
                    epochs == 1 ? "" : "s");
    }
    return TW_OK;
}

tw_status tw_descent_keep_best(tw_descent *descent, tw_run *run, tw_error *err)
{
    const tw_patience *patience = &descent->patience;
    const tw_objective *objective = run->objective;

    /* Convergence on the training rows makes the last iterate the best on them. */
    if (isinf(patience->best) || run->outcome == TW_DIVERGED ||
        (run->outcome == TW_CONVERGED && !run->holdout))
        return TW_OK;
    TW_CHECK(tw_run_measure_holdout(run, err));
    if ((run->holdout ? run->holdout_value : run->value) <= patience->best)
        return TW_OK;

    if (run->outcome == TW_CONVERGED)
        tw_run_stop(run, TW_STOPPED, "the holdout loss was lower earlier");
    tw_notes_add(
        run->notes, "best_iterate", "kept iterate %lld, whose %s loss was the lowest: %.6g",
        (long long)patience->best_iteration, run->holdout ? "holdout" : "training", patience->best);
    tw_copy(objective->size, patience->best_parameters, run->parameters);
    TW_CHECK(tw_run_evaluate(run, err));
    run->grad_norm =
        tw_gradient_norm(&objective->penalty, objective->size, run->parameters, run->gradient);
    return TW_OK;
}
