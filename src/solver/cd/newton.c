/* One proximal Newton step: minimise the model, search towards its minimum, judge the result. */
#include "base/vector.h"
#include "solver/accuracy.h"
#include "solver/cd/cd.h"

static const double SUFFICIENT_DECREASE = 1e-4;

/* Near a minimum, values differ by less than their rounding. */
static const double VALUE_NOISE = 1e-13;

/* A Hessian from an earlier point is renewed once steps shrink no faster than this. */
static const double SLOW_SHRINKAGE = 0.2;

/* Far from the minimum, the few rows of a rare column lose their curvature, and steps overshoot. */
static const double ROUGH_DAMPING = 0.03;

enum { MOST_TRIALS = 60, MOST_DOUBTFUL_TRIALS = 3 };

void tw_cd_restart(tw_cd *cd)
{
    cd->decrement = cd->error = INFINITY;
    cd->first_decrement = cd->shrinkage = cd->reached = 0.0;
    cd->settled = cd->stalled = false;
}

/* Sets `step`, and returns the decrement. Terms are formed so that L1 cancels the slope first. */
static double measure_step(tw_cd *cd)
{
    double decrement = 0.0;

    for (int64_t a = 0; a < cd->model.count; a++) {
        const tw_coordinate *c = &cd->model.coordinates[a];
        const double step = cd->step[c->parameter] = c->point - c->start;
        const double tilt = copysign(c->l1, c->start);
        decrement -= (c->start_slope + tilt) * step + (c->l1 * fabs(c->point) - tilt * c->point);
    }
    return decrement;
}

/* Sets the parameters at `share` of the step, and returns their penalty. */
static double place(tw_cd *cd, double share)
{
    double penalty = 0.0;

    for (int64_t a = 0; a < cd->model.count; a++) {
        const tw_coordinate *c = &cd->model.coordinates[a];
        const double w = share == 1.0 ? c->point : c->start + share * (c->point - c->start);
        cd->run->parameters[c->parameter] = w;
        penalty += tw_coordinate_penalty(c, w);
    }
    return penalty;
}

/* From copied columns this gives the value and `slopes`, and leaves the gradient for later. */
static tw_status try_share(tw_cd *cd, double share, tw_error *err)
{
    tw_risk *risk = cd->risk;
    const double penalty = place(cd, share);
    if (cd->whole)
        return tw_run_evaluate(cd->run, err);

    tw_add_scaled(risk->outputs * risk->examples.x.rows, risk->scores, share, cd->model.scores,
                  cd->trial_scores);
    cd->run->value =
        penalty + tw_risk_at_scores(risk, cd->trial_scores, cd->slopes, risk->curvatures);
    return risk->loss->type->check ? risk->loss->type->check(risk->loss, err) : TW_OK;
}

/* Backtracks until the objective falls enough. `share` is 0 if it never does. */
static tw_status search(tw_cd *cd, int most_trials, double *share, tw_error *err)
{
    tw_cd_quadratic *model = &cd->model;
    tw_run *run = cd->run;
    const double start = run->value;

    if (!cd->whole) {
        double *step = model->vector[0];
        for (int64_t a = 0; a < model->count; a++)
            step[a] = cd->step[model->coordinates[a].parameter];
        tw_cd_combine(model, (tw_cd_selection){NULL, model->count}, step);
    }

    *share = 1.0;
    for (int trials = 1;; trials++) {
        TW_CHECK(try_share(cd, *share, err));
        const double rise = run->value - start;
        const double promised = *share * cd->decrement;
        if (*share == 0.0 || rise <= VALUE_NOISE * cd->value_scale - SUFFICIENT_DECREASE * promised)
            break;
        const double parabola = 0.5 * promised / (rise + promised);
        *share *= trials == most_trials ? 0.0 : fmin(fmax(parabola, 0.1), 0.5);
        TW_CHECK(tw_progress(run->options, "fitting", NAN, err));
    }
    if (!cd->whole) {
        tw_copy(cd->risk->outputs * cd->risk->examples.x.rows, cd->trial_scores, cd->risk->scores);
        tw_cd_watched_gradient(cd);
    }
    return TW_OK;
}

/* Under squared loss the model is the objective, and spares a pass where few digits cancel. */
static bool step_by_model(tw_cd *cd)
{
    const tw_cd_quadratic *model = &cd->model;
    double value = cd->run->value - cd->decrement;

    for (int64_t a = 0; a < model->count; a++)
        value += 0.5 * cd->step[a] * (model->slope[a] - model->coordinates[a].start_slope);
    if (!(value > 1e-5 * cd->value_scale))
        return false;

    place(cd, 1.0);
    cd->run->value = value;
    for (int64_t a = 0; a < model->count; a++)
        cd->run->gradient[a] =
            model->slope[a] - (model->ridge[a] - model->coordinates[a].l2) * cd->step[a];
    return true;
}

/* Loose while the model is poor, and never tighter than finishing needs. */
static double choose_forcing(const tw_cd *cd, bool rough)
{
    const double enough = 0.1 * tw_wanted_accuracy(cd->risk) / cd->error;

    if (rough)
        return 0.1;
    if (enough > 1e-4)
        return fmin(enough, 0.03);
    return tw_clamp(sqrt(cd->decrement / cd->value_scale), 1e-3, 0.03);
}

/* How far the step may be from the model's minimum, as a share of the step. */
static double doubt_of_solve(const tw_cd *cd, double reached)
{
    if (cd->model.stored > 0)
        return reached;

    /* Pulls understate the error where the model is flat. The step before shows by how much. */
    const double understatement = cd->reached > 0.0 ? 2.0 * cd->shrinkage / cd->reached : 30.0;
    return tw_clamp(understatement, 3.0, 1e3) * reached;
}

/* How far the model's minimum may be from the objective's, as a share of the step. */
static double doubt_of_model(const tw_cd *cd, bool trusted, double earlier_shrinkage)
{
    const tw_loss *loss = cd->risk->loss;
    if (tw_loss_is(loss, TW_LOSS_QUADRATIC))
        return 0.0;

    double shrinkage = cd->shrinkage > 0.0 ? cd->shrinkage : 1.0;
    if (!trusted)
        shrinkage = fmax(2.0 * fmax(shrinkage, earlier_shrinkage), 0.01);
    else if (tw_loss_is(loss, TW_LOSS_LIKELIHOOD | TW_LOSS_CONVEX)) /* the error is squared */
        shrinkage = fmin(shrinkage, 1e3 * sqrt(cd->decrement / cd->value_scale));

    /* The steps to come make a geometric series. */
    return fmax(shrinkage / fmax(1.0 - shrinkage, 0.02), 100.0 * cd->damping);
}

/* Sets `error`. Steps that are plainly large are spared the walk over all parameters. */
static void estimate_error(tw_cd *cd, double doubt)
{
    if (doubt <= tw_wanted_accuracy(cd->risk))
        cd->error = doubt;
    else if (cd->decrement <= 1e-5 * cd->value_scale)
        cd->error = doubt * tw_relative_change(cd->risk, cd->scale, cd->run->parameters, cd->step);
    else
        cd->error = INFINITY;
}

static bool is_any_left_out(const tw_cd *cd)
{
    const double limit = tw_cd_rest_limit(cd);

    for (int64_t at = 0; at < cd->watched_count; at++) {
        const int64_t j = cd->watched[at];
        if (!(cd->marks[j] & TW_CD_MODELLED) && tw_cd_urgency(cd, j, cd->run->gradient[j]) > limit)
            return true;
    }
    return false;
}

static tw_status minimise_model(tw_cd *cd, bool rough, tw_cd_result *result, tw_error *err)
{
    bool stored = false;
    double most_visits = 0.0;

    TW_CHECK(tw_cd_make_model(cd, &stored, &most_visits, err));
    if (stored)
        return tw_cd_minimise_stored(&cd->model, result, err);
    TW_CHECK(
        tw_cd_minimise_implicit(&cd->model, choose_forcing(cd, rough), most_visits, result, err));
    cd->visits = result->visits;
    return TW_OK;
}

/* Decides what the next model is to be made of, from how far this one could be followed. */
static void learn(tw_cd *cd, double share, bool rough)
{
    if (tw_loss_is(cd->risk->loss, TW_LOSS_QUADRATIC)) {
        cd->stale = false;
        return;
    }
    const bool curved = tw_loss_is(cd->risk->loss, TW_LOSS_LIKELIHOOD); /* in every row */
    if (share < 1.0 && cd->stale && cd->sample.every > 1)
        cd->sample.every /= 4;
    else if (share < 0.3 && cd->stale)
        cd->damping = fmin(fmax(10.0 * cd->damping, 1e-3), 1.0);
    else if (share == 1.0)
        cd->damping =
            fmax(cd->damping * (cd->damping > 1e-4 && !curved ? 0.2 : 0.01), TW_CD_LEAST_DAMPING);

    /* An exponential loss may start many orders of magnitude too high, which must be forgotten. */
    const double present = fabs(cd->run->value) + cd->decrement + cd->model.mean_curvature;
    cd->value_scale = fmin(cd->value_scale, 1e3 * present);

    const bool far = cd->decrement > 1e-2 * cd->value_scale;
    cd->stale = rough || far || share < 1.0 || cd->shrinkage > SLOW_SHRINKAGE;
    if (cd->whole && !cd->stale && cd->decrement > 1e-16 * cd->value_scale)
        tw_cd_learn_from_step(cd);
}

tw_status tw_cd_newton_step(tw_cd *cd, bool rough, tw_error *err)
{
    const bool constant = tw_loss_is(cd->risk->loss, TW_LOSS_QUADRATIC);
    const double earlier_shrinkage = cd->shrinkage;
    const double earlier_decrement = cd->decrement;
    tw_cd_result result;

    if (rough && !constant)
        cd->damping = fmax(cd->damping, ROUGH_DAMPING);
    TW_CHECK(minimise_model(cd, rough, &result, err));
    cd->decrement = measure_step(cd);
    cd->first_decrement = fmax(cd->first_decrement, cd->decrement);
    cd->shrinkage = sqrt(cd->decrement / earlier_decrement);

    /* A trusted model is as good as they get, so if its steps stop shrinking, rounding is why. */
    const bool trusted = constant || (cd->stale && cd->sample.every <= 1);
    if (!(cd->decrement > 0.0)) {
        cd->settled = cd->decrement >= -VALUE_NOISE * cd->value_scale;
        cd->stalled = !cd->settled && trusted;
        cd->stale = !constant;
        cd->decrement = cd->settled ? 0.0 : INFINITY;
        return TW_OK;
    }
    estimate_error(cd, fmax(doubt_of_solve(cd, result.reached),
                            doubt_of_model(cd, trusted, earlier_shrinkage)));
    cd->reached = result.reached;
    const bool at_rounding =
        trusted && cd->shrinkage > 0.8 && cd->decrement <= 1e-15 * cd->value_scale;
    const bool last = !rough && (cd->error <= tw_wanted_accuracy(cd->risk) || at_rounding);

    double share = 1.0;
    const bool model_is_exact = constant && cd->whole && result.reached < 1e-6;
    if (!(cd->on_path && model_is_exact && step_by_model(cd)))
        TW_CHECK(search(cd, trusted ? MOST_TRIALS : MOST_DOUBTFUL_TRIALS, &share, err));
    cd->settled = last && share == 1.0 && !is_any_left_out(cd);
    cd->stalled = trusted && share < 1.0 && share * cd->decrement <= 1e-16 * cd->value_scale;
    learn(cd, share, rough);
    return TW_OK;
}
