#include "solver/descent.h"

#include <math.h>

#include "base/text.h"
#include "base/vector.h"
#include "matrix/triangle.h"

static const double DEFAULT_TOLERANCE = 1e-6;
static const double SUFFICIENT_DECREASE = 1e-4;
static const double VALUE_NOISE = 1e-13;

/* Multiply-adds that may go on measuring early stochastic iterates, and between progress calls. */
static const double SMALL_WORK = 1e6;

enum {
    LEAST_DEFAULT_EPOCHS = 10,
    PATIENT_EPOCHS = 1000,
    LARGEST_TRIANGLE = 1000,
    MOST_HALVINGS = 200
};

static const tw_rule *rule_of(const tw_options *options)
{
    const tw_rule *rule = tw_rule_find(options->method);
    return rule && rule->slots == 0 && options->momentum > 0.0 ? tw_rule_find("momentum") : rule;
}

static int64_t batch_size_of(const tw_options *options)
{
    return options->batch_size > 0         ? options->batch_size
           : tw_is(options->method, "sgd") ? 1
                                           : INT64_MAX;
}

tw_status tw_check_descent_options(const tw_options *options, tw_error *err)
{
    const tw_rule *rule = rule_of(options);
    const char *const any = "a textbook method such as --method gd or adam";
    const struct {
        const char *flag;
        bool given, applies;
        const char *needs;
    } checks[] = {
        {"lr", options->lr.count > 0, rule, any},
        {"batch-size", options->batch_size > 0, rule, any},
        {"epochs", options->epochs > 0, rule, any},
        {"patience", options->patience > 0, rule, any},
        {"schedule", !tw_is(options->schedule, "constant"), rule, any},
        {"warmup", options->warmup > 0, rule, any},
        {"clip", !isnan(options->clip), rule, any},
        {"noise", options->noise > 0.0, rule, any},
        {"average", options->average || options->average_from > 0, rule, any},
        {"momentum", options->momentum > 0.0, rule && rule->beta1 > 0.0,
         "gd, sgd, momentum, nesterov or one of the Adam family"},
        {"beta2", !isnan(options->beta2), rule && rule->beta2 > 0.0,
         "rmsprop, adadelta or one of the Adam family"},
        {"epsilon", !isnan(options->epsilon), rule && rule->epsilon > 0.0,
         "an adaptive method other than adamax"},
        {"weight-decay", options->weight_decay > 0.0, rule && rule->weight_decay > 0.0,
         "--method adamw; --l2 penalises under any method"},
    };

    /* In a comparison, each run takes what applies to it. */
    for (int i = 0; i < TW_COUNT(checks) && !options->label; i++)
        if (checks[i].given && !checks[i].applies)
            return TW_FAIL(err, TW_ERROR_USAGE, "--%s has no effect on --method %s: it needs %s",
                           checks[i].flag, options->method, checks[i].needs);
    if (options->cluster && batch_size_of(options) < INT64_MAX)
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "sgd and --batch-size cannot run across ranks, which would have to meet "
                       "after every batch; use auto, or a textbook method on the full batch");
    if (options->line_search && rule &&
        (rule->slots > 0 || batch_size_of(options) < INT64_MAX || !isnan(options->clip) ||
         options->noise > 0.0))
        return TW_FAIL(
            err, TW_ERROR_USAGE,
            "--line-search needs plain --method gd: no momentum, batches, clipping or noise");
    return TW_OK;
}

/* Evaluates the weights, and the run's iterate if that is their mean. */
static tw_status evaluate(tw_descent *descent, tw_run *run, tw_error *err)
{
    const tw_updater *updater = &descent->updater;

    if (!updater->sum || !tw_descent_is_stochastic(descent))
        TW_CHECK(tw_objective_evaluate(descent->objective, updater->all.weights, &descent->value,
                                       descent->gradient, err));
    run->value = descent->value;
    return TW_OK;
}

/* Makes the evaluated weights the run's iterate, and judges it. */
static tw_status arrive(tw_descent *descent, tw_run *run, tw_error *err)
{
    const tw_options *options = run->options;
    const int64_t made = descent->updater.made, per_epoch = descent->stochastic.per_epoch;

    tw_updater_result(&descent->updater, run->parameters);
    if (descent->updater.sum)
        TW_CHECK(tw_run_evaluate(run, err));

    descent->rises = run->value > descent->last_value ? descent->rises + 1 : 0;
    descent->last_value = run->value;
    if (run->value > descent->first_value)
        TW_CHECK(tw_descent_watch_divergence(descent, run, err));
    if (descent->patience.watching && made % per_epoch == 0 && !run->finished)
        TW_CHECK(tw_descent_watch_progress(descent, run, err));
    if (made == descent->updates && !run->finished && made / per_epoch == options->epochs)
        tw_run_stop(run, TW_STOPPED, "%lld epoch%s", (long long)options->epochs,
                    options->epochs == 1 ? "" : "s");
    run->rate = descent->origin && made > 0 ? descent->updater.step.rate
                                            : tw_updater_next_rate(&descent->updater);
    return TW_OK;
}

static int64_t product_or_most(int64_t a, int64_t b)
{
    return a > (INT64_MAX / 4) / b ? INT64_MAX / 4 : a * b;
}

static void set_limits(tw_descent *descent, tw_run *run)
{
    const tw_options *options = run->options;
    const int64_t per_epoch = descent->stochastic.per_epoch;
    const int64_t budget = product_or_most(options->epochs, per_epoch);
    const bool stops_itself = descent->patience.watching;

    if (options->max_iter < 0)
        run->limit =
            budget > 0 ? budget
                       : tw_max(run->limit,
                                per_epoch * (stops_itself ? PATIENT_EPOCHS : LEAST_DEFAULT_EPOCHS));
    descent->updates = budget > 0 ? tw_min(budget, run->limit) : run->limit;
    if (isnan(options->tol) && isnan(options->step_tol))
        run->tolerance = DEFAULT_TOLERANCE;
}

/* The triangle costs about as much as a pass for each of its rows. */
static tw_status choose_objective(tw_descent *descent, tw_run *run, tw_error *err)
{
    const tw_risk *risk = tw_risk_of(run->objective);

    descent->objective = run->objective;
    if (!risk || !tw_loss_is(risk->loss, TW_LOSS_QUADRATIC) || tw_descent_is_stochastic(descent) ||
        risk->width == 0 || risk->width > LARGEST_TRIANGLE ||
        !tw_factor_fits((double)(risk->width + 1) * (double)(risk->width + 1)))
        return TW_OK;

    const double area = (double)(risk->width * risk->width);
    const double setup = area * (double)tw_risk_rows(risk);
    if (setup > SMALL_WORK &&
        setup > (risk->pass.work - area) * (double)tw_min(descent->updates, 1000))
        return TW_OK;
    descent->objective = &descent->quadratic.objective;
    run->progress_every = 1 + (int64_t)(SMALL_WORK / (area + 200.0));
    return tw_quadratic_init(&descent->quadratic, risk, &run->arena, err);
}

static tw_status start(tw_run *run, tw_error *err)
{
    const tw_options *options = run->options;
    const int64_t room = run->objective->size + TW_MAX_LANES;
    tw_descent *descent = run->state = TW_NEW(&run->arena, tw_descent, 1);

    TW_CHECK(tw_arena_check(&run->arena, err));
    descent->stable_rate = descent->last_value = NAN;
    descent->patience =
        (tw_patience){.watching = options->patience > 0 || tw_is(options->schedule, "plateau"),
                      .best = INFINITY,
                      .bar = INFINITY};
    TW_CHECK(tw_stochastic_init(&descent->stochastic, run, batch_size_of(options), err));
    set_limits(descent, run);
    TW_CHECK(tw_updater_init(&descent->updater, rule_of(options), run, descent->updates, err));
    descent->gradient = descent->updater.sum ? TW_NEW(&run->arena, double, room) : run->gradient;
    descent->origin = options->line_search ? TW_NEW(&run->arena, double, 2 * room) : NULL;
    TW_CHECK(tw_arena_check(&run->arena, err));

    tw_updater_result(&descent->updater, run->parameters);
    TW_CHECK(tw_run_evaluate(run, err));
    descent->first_value = descent->value = run->value;
    memmove(descent->gradient, run->gradient, (size_t)run->objective->size * sizeof(double));
    if (!isfinite(run->value + tw_sum(run->objective->size, run->gradient)))
        return TW_OK;

    TW_CHECK(choose_objective(descent, run, err));
    descent->rate = options->lr.count > 0 ? options->lr.values[0] : 1.0;
    if (options->lr.count == 0 && !options->line_search)
        TW_CHECK(tw_descent_derive_rate(descent, run, err));
    descent->updater.schedule.rate = descent->rate;
    TW_CHECK(tw_stochastic_attach(&descent->stochastic, &descent->updater, &run->arena, err));
    return arrive(descent, run, err);
}

/* Armijo's test. Where values differ by no more than rounding, its equivalent on the slopes. */
static bool falls_enough(const tw_descent *descent, double earlier_value)
{
    const tw_updater *updater = &descent->updater;
    const int64_t size = updater->all.size;
    double length2 = 0.0, bend = 0.0;

    for (int64_t j = 0; j < size; j++) {
        const double move = updater->all.weights[j] - descent->origin[j];
        length2 += move * move;
        bend += move * (descent->gradient[j] - descent->origin[size + j]);
    }
    const double fall = earlier_value - descent->value, promised = length2 / updater->step.rate;
    if (fabs(fall) <= VALUE_NOISE * fabs(earlier_value))
        return bend <= 2.0 * (1.0 - SUFFICIENT_DECREASE) * promised;
    return fall >= SUFFICIENT_DECREASE * promised && isfinite(bend);
}

static tw_status backtrack(tw_descent *descent, tw_run *run, tw_error *err)
{
    tw_updater *updater = &descent->updater;
    const int64_t size = updater->all.size;
    const double earlier_value = descent->value;

    tw_copy(size, updater->all.weights, descent->origin);
    tw_copy(size, descent->gradient, descent->origin + size);
    updater->step.rate = tw_updater_next_rate(updater);
    for (int halvings = 0;; halvings++, updater->step.rate /= 2.0) {
        tw_copy(size, descent->origin, updater->all.weights);
        updater->rule->update(&updater->all, &(tw_rule_gradient){descent->origin + size, 1.0, NULL},
                              &updater->step);
        TW_CHECK(evaluate(descent, run, err));
        if (falls_enough(descent, earlier_value) || halvings == MOST_HALVINGS)
            break;
    }
    tw_updater_count(updater, size, updater->all.weights, updater->sum);
    if (memcmp(descent->origin, updater->all.weights, (size_t)size * sizeof(double)) == 0) {
        tw_run_stop(run, TW_MAX_ITER, "no step lowers the objective");
        run->stalled = true;
    }
    return TW_OK;
}

/* Measuring an iterate takes a pass over all rows, so most stochastic ones go by unseen. */
static int64_t updates_to_next_measure(const tw_descent *descent, const tw_run *run)
{
    const tw_risk *risk = descent->stochastic.batch.risk;
    const int64_t made = descent->updater.made, per_epoch = descent->stochastic.per_epoch;
    const double pass = risk ? risk->pass.work : (double)descent->stochastic.count * TW_LOSS_WORK;
    const bool wants_epochs = run->options->log_every < 0 || run->tolerance != 0.0 ||
                              !isnan(run->options->step_tol) || descent->patience.watching;
    int64_t next =
        tw_min(wants_epochs ? (made / per_epoch + 1) * per_epoch : INT64_MAX, descent->updates);

    if (run->options->log_every > 0 || (double)(made + 1) * pass <= SMALL_WORK)
        next = tw_min(next, tw_max(run->next_traced, made + 1));
    return next - made;
}

static tw_status step(tw_run *run, tw_error *err)
{
    tw_descent *descent = run->state;
    tw_updater *updater = &descent->updater;

    if (descent->origin) {
        TW_CHECK(backtrack(descent, run, err));
        return arrive(descent, run, err);
    }
    if (tw_descent_is_stochastic(descent)) {
        TW_CHECK(tw_stochastic_advance(&descent->stochastic, updater,
                                       updates_to_next_measure(descent, run), err));
        run->iteration = updater->made - 1;
    } else {
        tw_updater_apply(updater, &updater->all, descent->gradient, updater->sum);
    }
    TW_CHECK(evaluate(descent, run, err));
    return arrive(descent, run, err);
}

static tw_status finish(tw_run *run, tw_error *err)
{
    tw_descent *descent = run->state;

    if (!descent->objective)
        return TW_OK; /* the start was not finite */
    TW_CHECK(tw_descent_keep_best(descent, run, err));
    run->objective->evaluations += descent->quadratic.objective.evaluations;
    run->rate = descent->rate;
    return tw_descent_explain(descent, run, err);
}

const tw_solver tw_descent_solver = {.name = "gd", .start = start, .step = step, .finish = finish};
