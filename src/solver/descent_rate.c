/* Learning rates that are safe, and those that are not. L is the Hessian's largest eigenvalue. */
#include <math.h>

#include "base/number.h"
#include "base/text.h"
#include "solver/curvature.h"
#include "solver/descent.h"

/* For a start with no slope, which gives nothing to go by. */
static const double BLIND_RATE = 1e-3;
static const double CRAWLING_RATE = 1e-6;

/* Growth by this factor is past any transient. */
static const double BLOW_UP = 1e8;

enum { TELLING_RISES = 3 };

/* L on all rows; the mean and the largest L of single rows. */
typedef struct curvatures {
    double all, row_mean, row_most;
    bool local; /* they hold near the start only, and momentum can carry a run far beyond */
} curvatures;

static double largest_magnitude(int64_t size, const double *values)
{
    double largest = 0.0;
    for (int64_t j = 0; values && j < size; j++)
        largest = fmax(largest, fabs(values[j]));
    return largest;
}

static tw_status measure_risk(tw_descent *descent, tw_run *run, const tw_risk *risk,
                              curvatures *found, tw_error *err)
{
    const bool stochastic = tw_descent_is_stochastic(descent);
    const double l2 = largest_magnitude(risk->objective.size, risk->objective.penalty.l2);
    double of_loss = risk->loss->type->most_curvature, gram = 0.0;

    /* One row at a time, the longest row decides. */
    const bool rows_decide = stochastic && descent->stochastic.batch_size == 1 &&
                             descent->updater.rule->stride == 0.0 && of_loss > 0.0;
    if (!rows_decide && (stochastic || of_loss > 0.0))
        TW_CHECK(tw_largest_gram_eigenvalue(risk, &gram, err));
    found->all = of_loss * gram + l2;
    if (of_loss == 0.0) {
        TW_CHECK(tw_probe_curvature(run, tw_loss_is(risk->loss, TW_LOSS_SMOOTH), &found->all, err));
        of_loss = found->all / gram;
        found->local = true;
    }
    if (stochastic) {
        double sum = 0.0, largest = 0.0;
        TW_CHECK(tw_risk_row_squares(risk, &sum, &largest, err));
        found->row_mean = of_loss * sum / risk->weight_sum + l2;
        found->row_most = of_loss * largest * descent->stochastic.per_weight + l2;
    }
    return TW_OK;
}

/* Differences are exact on a quadratic, so a long reach only serves to outweigh rounding. */
static tw_status measure_quadratic(const tw_descent *descent, const tw_run *run, double *largest,
                                   tw_error *err)
{
    return tw_largest_curvature(&(tw_power_job){.objective = descent->objective,
                                                .options = run->options,
                                                .reach = 1.0 + sqrt(descent->first_value),
                                                .tolerance = 1e-7},
                                largest, err);
}

static tw_status measure(tw_descent *descent, tw_run *run, curvatures *found, tw_error *err)
{
    const tw_risk *risk = tw_risk_of(run->objective);

    if (descent->quadratic.objective.size > 0)
        return measure_quadratic(descent, run, &found->all, err);
    if (risk)
        return measure_risk(descent, run, risk, found, err);

    /* The trace is at most size times L; a formula's rows can differ widely. */
    TW_CHECK(tw_probe_curvature(run, true, &found->all, err));
    found->row_mean = found->all * (double)run->objective->size;
    found->row_most = 10.0 * found->row_mean;
    found->local = true;
    return TW_OK;
}

/* So that the printed rate is the very one that was used. */
static double two_digits(double rate)
{
    char text[TW_NUMBER_TEXT_SIZE];

    tw_number_parse(text, (size_t)tw_format(text, sizeof text, "%.1e", rate), &rate);
    return rate;
}

/*
 * Gradient descent is stable below 2/L, so 1/L leaves a margin. With batches, L is that of a batch,
 * and the rate falls as the root of the updates to come, which balances noise against progress.
 */
tw_status tw_descent_derive_rate(tw_descent *descent, tw_run *run, tw_error *err)
{
    const tw_rule *rule = descent->updater.rule;
    const bool stochastic = tw_descent_is_stochastic(descent);
    const double batch = (double)descent->stochastic.batch_size;
    const bool decays =
        descent->updater.schedule.kind != TW_SCHEDULE_CONSTANT || descent->updater.sum;
    const double noise = stochastic && !decays ? 0.1 * sqrt((double)descent->updates / batch) : 0.0;
    curvatures found = {0};
    double rate = rule->fixed_rate;

    if (rate == 0.0)
        TW_CHECK(measure(descent, run, &found, err));
    if (rule->stride > 0.0) {
        rate = rule->stride * largest_magnitude(run->objective->size, run->gradient) / found.all;
        rate /= rule->beta2 > 0.0 ? 1.0 + noise : 1.0; /* AdaGrad's steps shrink by themselves */
    } else if (rate == 0.0 && stochastic) {
        const double of_batch = found.all + (found.row_most - found.all) / batch;
        rate = (1.0 - descent->updater.step.beta1) / (of_batch + noise * found.row_mean);
    } else if (rate == 0.0) {
        rate = (found.local ? 1.0 - descent->updater.step.beta1 : 1.0) / found.all;
    }
    descent->rate = isnormal(rate) ? two_digits(rate) : BLIND_RATE;
    const tw_risk *risk = tw_risk_of(run->objective);
    if (rule->fixed_rate == 0.0)
        tw_notes_add(run->notes, "rate", "using --lr %g, derived from the objective's curvature%s",
                     descent->rate,
                     risk && !risk->scale && descent->rate < CRAWLING_RATE
                         ? "; large columns keep it low, and --standardize avoids that"
                         : "");
    return TW_OK;
}

/* Whether the update is a fixed linear map of the gradient, whose stability theory can settle. */
static bool is_linear(const tw_descent *descent)
{
    const tw_updater *updater = &descent->updater;

    return updater->rule->stride == 0.0 && updater->rule->fixed_rate == 0.0 &&
           updater->clip == 0.0 && !descent->origin && !updater->all.lower;
}

tw_status tw_descent_find_stable_rate(tw_descent *descent, tw_run *run, tw_error *err)
{
    const tw_risk *risk = tw_risk_of(run->objective);
    const tw_updater *updater = &descent->updater;
    const double beta = updater->step.beta1;
    double largest = 0.0;

    if (!isnan(descent->stable_rate))
        return TW_OK;
    descent->stable_rate = INFINITY;
    if (!risk || !tw_loss_is(risk->loss, TW_LOSS_QUADRATIC) || !is_linear(descent) ||
        tw_descent_is_stochastic(descent))
        return TW_OK;

    TW_CHECK(measure_quadratic(descent, run, &largest, err));
    descent->stable_rate =
        2.0 * (1.0 + beta) / (updater->rule->looks_ahead ? 1.0 + 2.0 * beta : 1.0) / largest;
    return TW_OK;
}

/* A falling rate can still bring a run back, so then only overflow ends it. */
tw_status tw_descent_watch_divergence(tw_descent *descent, tw_run *run, tw_error *err)
{
    const tw_updater *updater = &descent->updater;

    if (!is_linear(descent) || updater->schedule.kind != TW_SCHEDULE_CONSTANT ||
        (descent->rises < TELLING_RISES && !tw_descent_is_stochastic(descent)))
        return TW_OK;
    TW_CHECK(tw_descent_find_stable_rate(descent, run, err));
    if ((descent->rate > descent->stable_rate && !updater->all.l1) ||
        run->value > BLOW_UP * fmax(fabs(descent->first_value), 1.0))
        tw_run_stop(run, TW_DIVERGED, "the objective keeps growing");
    return TW_OK;
}
