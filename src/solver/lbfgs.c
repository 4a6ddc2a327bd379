/* L-BFGS (Liu and Nocedal, 1989). Under L1 or bounds, its steps are projected onto the box. */
#include <math.h>

#include "base/vector.h"
#include "solver/general.h"
#include "solver/history.h"

static const double ACCURACY = 1e-9;
static const double SUFFICIENT_DECREASE = 1e-4;
static const double VALUE_NOISE = 1e-13;

/* One short step can mean a poor direction, so it takes a few in a row. */
enum { TELLING_STEPS = 3, MOST_TRIALS = 60 };

typedef struct lbfgs {
    tw_line line;
    tw_history history;
    tw_box box;      /* unused without L1 and bounds */
    double steepest; /* the largest gradient norm so far */
    double farthest; /* the longest step so far */
    double promise;  /* the fall that the latest direction from the history promised */
    int short_steps;
} lbfgs;

static tw_status start(tw_run *run, tw_error *err)
{
    const tw_objective *objective = run->objective;
    lbfgs *self = run->state = TW_NEW(&run->arena, lbfgs, 1);

    TW_CHECK(tw_arena_check(&run->arena, err));
    TW_CHECK(tw_line_init(&self->line, run, err));
    TW_CHECK(tw_history_init(&self->history, run, err));
    if (!tw_penalty_is_smooth(&objective->penalty))
        TW_CHECK(tw_box_init(&self->box, run, err));
    self->promise = INFINITY;
    tw_project(&objective->penalty, objective->size, run->parameters);
    return tw_run_evaluate(run, err);
}

static void first_guess(void *context, double *vector)
{
    const tw_history *history = context;

    if (history->count > 0)
        tw_scale(history->size, history->flatness, vector);
}

/* Evaluates the projection of a step, and returns the fall that the slope promises for it. */
static tw_status try_in_box(const lbfgs *self, tw_run *run, double *promise, double *bend,
                            tw_error *err)
{
    const tw_line *line = &self->line;
    const tw_box *box = &self->box;

    for (int64_t j = 0; j < run->objective->size; j++)
        run->parameters[j] = fmin(
            fmax(line->origin[j] + line->step * line->direction[j], box->lower[j]), box->upper[j]);
    TW_CHECK(tw_run_evaluate(run, err));
    *promise = *bend = 0.0;
    for (int64_t j = 0; j < run->objective->size; j++) {
        const double move = run->parameters[j] - line->origin[j];
        *promise -= box->slope[j] * move;
        *bend += (run->gradient[j] - line->origin_gradient[j]) * move;
    }
    return TW_OK;
}

/* Lengthens the step while the slope stays steep, and shortens it until the value falls enough. */
static tw_status search_in_box(lbfgs *self, tw_run *run, tw_error *err)
{
    tw_line *line = &self->line;
    const double value = run->value;
    double promise = 0.0, bend = 0.0, best = 0.0, best_promise = 0.0;
    bool shortened = false;

    tw_copy(run->objective->size, run->parameters, line->origin);
    tw_copy(run->objective->size, run->gradient, line->origin_gradient);
    for (int trial = 0; trial < MOST_TRIALS; trial++) {
        TW_CHECK(try_in_box(self, run, &promise, &bend, err));
        const double fall = value - run->value;
        const bool enough =
            promise > 0.0 && isfinite(bend) &&
            (fabs(fall) <= VALUE_NOISE * fabs(value) ? bend < 1.9 * promise
                                                     : fall >= SUFFICIENT_DECREASE * promise);
        if (enough && (shortened || bend >= 0.1 * promise || promise <= best_promise ||
                       trial == MOST_TRIALS - 1))
            return TW_OK;
        if (!enough && best > 0.0)
            break;
        best = enough ? line->step : 0.0;
        best_promise = promise;
        shortened = !enough;
        line->step *= enough ? 4.0 : 0.3;
    }
    line->step = best;
    return try_in_box(self, run, &promise, &bend, err);
}

static tw_status search(lbfgs *self, tw_run *run, tw_error *err)
{
    const int64_t size = run->objective->size;
    const double *slope = self->box.slope ? self->box.slope : run->gradient;
    tw_line *line = &self->line;

    tw_history_direction(&self->history, slope, first_guess, &self->history, line->direction);
    if (self->history.count > 0) {
        line->step = 1.0;
        self->promise = -0.5 * tw_dot(size, slope, line->direction);
    } else if (line->step == 0.0) { /* else the last step met no curvature, and sets the pace */
        line->step = fmin(1.0 / run->grad_norm, 1e100);
    }
    if (!self->box.slope)
        return tw_line_search(line, run, err);

    TW_CHECK(search_in_box(self, run, err));
    for (int64_t j = 0; j < size; j++) /* the history describes only what may move */
        if (self->box.lower[j] == self->box.upper[j])
            line->origin_gradient[j] = run->gradient[j];
    return TW_OK;
}

/* Whether the last step left every parameter much as it was. One bound for zero goes by the rest.
 */
static bool was_short(lbfgs *self, const tw_run *run, double accuracy)
{
    const int64_t size = run->objective->size;
    const double *origin = self->line.origin;

    for (int64_t j = 0; j < size; j++) {
        const double move = fabs(run->parameters[j] - origin[j]);
        if (move > self->farthest)
            self->farthest = move;
        if (move > accuracy * (fabs(origin[j]) + 1e-4 * self->farthest))
            return false;
    }
    return true;
}

static tw_status step(tw_run *run, tw_error *err)
{
    lbfgs *self = run->state;

    self->steepest = fmax(self->steepest, run->grad_norm);
    if (run->grad_norm == 0.0) {
        tw_run_finish(run, TW_CONVERGED);
        return TW_OK;
    }
    if (self->box.slope)
        tw_box_update(&self->box, run);
    TW_CHECK(search(self, run, err));
    if (self->line.step == 0.0 && self->history.count > 0) {
        self->history.count = 0;
        TW_CHECK(search(self, run, err));
    }
    if (tw_run_escaped(run))
        return TW_OK;
    tw_history_add(&self->history, &self->line, run);

    /* Steps also shrink towards a kink, but there the gradient does not. */
    const bool level = run->grad_norm <= 1e-7 * self->steepest ||
                       fabs(self->promise) <= VALUE_NOISE * fabs(run->value);
    const double accuracy = level && isnan(run->tolerance) ? ACCURACY : 1e-14;
    self->short_steps = was_short(self, run, accuracy) ? self->short_steps + 1 : 0;
    if (self->line.step == 0.0 || self->short_steps == TELLING_STEPS)
        tw_run_stall(run, level);
    return TW_OK;
}

const tw_solver tw_lbfgs_solver = {.name = "lbfgs", .start = start, .step = step};
