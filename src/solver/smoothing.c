/*
 * Continuation for a loss with kinks. Each iteration minimises the loss averaged over a narrower
 * window. Once the same rows stay inside their windows the minimiser moves in a straight line as
 * they narrow, so two stages point at the true one.
 */
#include <math.h>

#include "base/vector.h"
#include "loss/kinks.h"
#include "objective/curve.h"
#include "objective/risk.h"
#include "solver/general.h"

static const double NARROWING = 0.1;
static const double ACCURACY = 1e-10, SUFFICIENT = 1e-6;

enum { MOST_STAGES = 18, STAGE_ITERATIONS = 5000, LARGEST_HESSIAN = 500 };

typedef struct smoothing {
    const tw_loss **loss; /* the objective's */
    tw_smoothed_loss smoothed;
    double *latest, *earlier; /* the minimisers of the last two stages */
    double *trial, *trial_gradient;
    double first_value;
} smoothing;

static tw_status start(tw_run *run, tw_error *err)
{
    const int64_t size = run->objective->size;
    tw_risk *risk = tw_risk_of(run->objective);
    smoothing *self = run->state = TW_NEW(&run->arena, smoothing, 1);

    TW_CHECK(tw_arena_check(&run->arena, err));
    tw_project(&run->objective->penalty, size, run->parameters);
    self->loss = risk ? &risk->loss : &tw_curve_of(run->objective)->loss;
    self->latest = TW_COPY(&run->arena, double, run->parameters, size);
    self->earlier = TW_COPY(&run->arena, double, run->parameters, size);
    self->trial = TW_NEW(&run->arena, double, size);
    self->trial_gradient = TW_NEW(&run->arena, double, size);
    run->scale = TW_NEW(&run->arena, double, size);
    TW_CHECK(tw_arena_check(&run->arena, err));

    const double spread = tw_label_spread(risk ? &risk->examples : run->objective->rows);
    tw_smoothed_loss_init(&self->smoothed, *self->loss, spread / NARROWING);
    TW_CHECK(tw_run_evaluate(run, err));
    self->first_value = run->value;
    return TW_OK;
}

/* The point on the line through the last two minimisers, `share` of their distance further on. */
static void extrapolate(const smoothing *self, const tw_run *run, double share)
{
    const tw_objective *objective = run->objective;

    for (int64_t j = 0; j < objective->size; j++)
        self->trial[j] = self->latest[j] == 0.0
                             ? 0.0
                             : self->latest[j] + share * (self->latest[j] - self->earlier[j]);
    tw_project(&objective->penalty, objective->size, self->trial);
}

/* Sets `trial` to the lower of the latest minimiser and its extrapolation. */
static tw_status choose_trial(const smoothing *self, tw_run *run, double share, double *value,
                              tw_error *err)
{
    double plain = 0.0;

    extrapolate(self, run, share);
    TW_CHECK(
        tw_objective_evaluate(run->objective, self->latest, &plain, self->trial_gradient, err));
    TW_CHECK(tw_objective_evaluate(run->objective, self->trial, value, self->trial_gradient, err));
    if (!(*value <= plain)) {
        tw_copy(run->objective->size, self->latest, self->trial);
        *value = plain;
    }
    return TW_OK;
}

static tw_status solve_stage(smoothing *self, tw_run *run, tw_outcome *outcome, double *value,
                             tw_error *err)
{
    tw_status status = TW_OK;
    const int64_t size = run->objective->size;
    tw_options options = *run->options;
    tw_run stage = {.objective = run->objective,
                    .options = &options,
                    .parameters = self->trial,
                    .scale = run->scale};
    options.tol = options.step_tol = NAN;
    options.max_iter = STAGE_ITERATIONS;
    self->smoothed.loss.parameter *= NARROWING;
    *self->loss = &self->smoothed.loss;
    TW_TRY(choose_trial(self, run, run->iteration > 1 ? NARROWING : 0.0, value, err));
    for (int64_t j = 0; run->iteration > 1 && j < size; j++)
        stage.radius = hypot(stage.radius, run->scale[j] * (self->latest[j] - self->earlier[j]));
    TW_TRY(tw_solve(size <= LARGEST_HESSIAN ? &tw_trust_solver : &tw_lbfgs_solver, &stage, err));

    tw_copy(size, self->latest, self->earlier);
    tw_copy(size, self->trial, self->latest);
    *outcome = stage.outcome;
    *value = stage.value;
done:
    *self->loss = self->smoothed.sharp;
    tw_arena_free(&stage.arena);
    return status;
}

/* What gaps are measured by: the value or, where outliers have inflated that, its fall. */
static double yardstick(const smoothing *self, const tw_run *run)
{
    const double fall = fabs(self->first_value - run->value), value = fabs(run->value);
    return fmin(value + 1e-3 * fall, fall + 1e-5 * value);
}

static tw_status step(tw_run *run, tw_error *err)
{
    smoothing *self = run->state;
    const int64_t size = run->objective->size;
    const double earlier_value = run->value;
    tw_outcome outcome = TW_CONVERGED;
    double value = 0.0, smooth_value = 0.0;

    TW_CHECK(solve_stage(self, run, &outcome, &smooth_value, err));
    TW_CHECK(choose_trial(self, run, run->iteration > 0 ? NARROWING / (1.0 - NARROWING) : 0.0,
                          &value, err));
    if (value <= run->value || outcome == TW_DIVERGED)
        tw_copy(size, self->trial, run->parameters);
    TW_CHECK(tw_run_evaluate(run, err));

    /*
     * The smoothed minimum closes in on the true one as fast as the window narrows. Rounding stalls
     * the narrowest stages, and a stage that stalled vouches for nothing.
     */
    const double size_of_values = yardstick(self, run);
    const double gap = fabs(smooth_value - run->value) + (earlier_value - run->value);
    if (outcome == TW_CONVERGED)
        run->gap = fmin(run->gap, gap);
    if (outcome == TW_DIVERGED)
        tw_run_escape(run);
    else if (gap <= ACCURACY * size_of_values || run->iteration + 1 == MOST_STAGES)
        tw_run_stall(run, run->gap <= SUFFICIENT * size_of_values);
    return TW_OK;
}

const tw_solver tw_smoothing_solver = {.name = "smoothing", .start = start, .step = step};
