#include "solver/updater.h"

#include <math.h>

#include "base/vector.h"
#include "objective/risk.h"

/* Neelakantan et al. (2015) let the variance of the noise fall as t^-0.55. */
static const double NOISE_FADING = 0.275;

static double given_or(double given, double usual)
{
    return isnan(given) ? usual : given;
}

/* A copy of `values`, or `otherwise` throughout if that is NULL, with zeros after it. */
static double *padded(tw_arena *arena, int64_t size, const double *values, double otherwise)
{
    double *copy = TW_NEW(arena, double, size + TW_MAX_LANES);

    if (copy && values)
        tw_copy(size, values, copy);
    else if (copy && otherwise != 0.0)
        tw_fill(size, otherwise, copy);
    return copy;
}

static tw_status init_arrays(tw_rule_arrays *all, const tw_updater *updater, tw_run *run,
                             tw_error *err)
{
    const tw_penalty *penalty = &run->objective->penalty;
    const tw_risk *risk = tw_risk_of(run->objective);
    const int64_t size = run->objective->size;
    const bool bounded = penalty->lower || penalty->upper || penalty->held;
    tw_arena *arena = &run->arena;

    *all = (tw_rule_arrays){
        .size = size,
        .weights = padded(arena, size, run->parameters, 0.0),
        .decays = updater->step.weight_decay > 0.0 ? padded(arena, size, NULL, 1.0) : NULL,
        .l1 = penalty->l1 ? padded(arena, size, penalty->l1, 0.0) : NULL,
        .lower = bounded ? padded(arena, size, penalty->lower, -INFINITY) : NULL,
        .upper = bounded ? padded(arena, size, penalty->upper, INFINITY) : NULL,
    };
    for (int slot = 0; slot < updater->rule->slots; slot++)
        all->slot[slot] = padded(arena, size, NULL, 0.0);
    TW_CHECK(tw_arena_check(arena, err));

    for (int64_t j = 0; all->decays && risk && risk->intercept && j < size; j += risk->width)
        all->decays[j] = 0.0;
    for (int64_t j = 0; all->weights && all->lower && all->upper && j < size; j++) {
        if (penalty->held && penalty->held[j])
            all->lower[j] = all->upper[j] = all->weights[j];
        all->weights[j] = fmin(fmax(all->weights[j], all->lower[j]), all->upper[j]);
    }
    return TW_OK;
}

tw_status tw_updater_init(tw_updater *updater, const tw_rule *rule, tw_run *run, int64_t updates,
                          tw_error *err)
{
    const tw_options *options = run->options;
    const bool averages = options->average || options->average_from > 0;

    *updater = (tw_updater){
        .rule = rule,
        .step = {.beta1 = rule->beta1 > 0.0 ? given_or(options->momentum, rule->beta1) : 0.0,
                 .beta2 = given_or(options->beta2, rule->beta2),
                 .epsilon = given_or(options->epsilon, rule->epsilon),
                 .weight_decay = rule->weight_decay > 0.0
                                     ? given_or(options->weight_decay, rule->weight_decay)
                                     : 0.0,
                 .power1 = 1.0,
                 .power2 = 1.0},
        .made_earlier = tw_max(options->updates_made, 0),
        .l2 = run->objective->penalty.l2
                  ? padded(&run->arena, run->objective->size, run->objective->penalty.l2, 0.0)
                  : NULL,
        .clip = given_or(options->clip, 0.0),
        .noise = options->noise,
        .random = {~(uint64_t)options->seed},
        .sum = averages ? padded(&run->arena, run->objective->size, NULL, 0.0) : NULL,
    };
    updater->average_from = tw_max(options->average_from - updater->made_earlier, 1);
    TW_CHECK(init_arrays(&updater->all, updater, run, err));
    return tw_schedule_init(options, updater->made_earlier + updates, &updater->schedule, err);
}

void tw_updater_disturb(tw_updater *updater, int64_t size, double *gradient)
{
    if (updater->clip > 0.0) {
        const double length = sqrt(tw_dot(size, gradient, gradient));
        if (length > updater->clip)
            tw_scale(size, updater->clip / length, gradient);
    }
    if (updater->noise > 0.0) {
        const double t = (double)(updater->made_earlier + updater->made);
        const double deviation = updater->noise * pow(1.0 + t, -NOISE_FADING);
        for (int64_t j = 0; j < size; j++)
            gradient[j] += deviation * tw_random_normal(&updater->random);
    }
}

void tw_updater_count(tw_updater *updater, int64_t size, const double *weights, double *sum)
{
    if (++updater->made >= updater->average_from && sum)
        tw_add_scaled(size, sum, 1.0, weights, sum);
}

void tw_updater_result(const tw_updater *updater, double *parameters)
{
    const int64_t averaged = updater->sum ? updater->made - updater->average_from + 1 : 0;

    if (averaged <= 0)
        tw_copy(updater->all.size, updater->all.weights, parameters);
    for (int64_t j = 0; averaged > 0 && j < updater->all.size; j++)
        parameters[j] = updater->sum[j] / (double)averaged;
}
