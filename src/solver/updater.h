/* One update of a textbook method: the schedule, clipping, noise, the rule and averaging. */
#ifndef TW_SOLVER_UPDATER_H
#define TW_SOLVER_UPDATER_H

#include "base/random.h"
#include "solver/rules/rule.h"
#include "solver/schedule.h"
#include "solver/solver.h"

typedef struct tw_updater {
    const tw_rule *rule;
    tw_rule_step step;
    tw_schedule schedule; /* its owner sets the rate */
    tw_rule_arrays all;
    const double *l2;           /* padded; or NULL */
    int64_t made, made_earlier; /* updates in this run, and before it */

    double clip, noise;
    tw_random random;

    double *sum; /* of the iterates from `average_from` on; NULL without averaging */
    int64_t average_from;
} tw_updater;

/* Starts from the run's parameters, moved inside their bounds. `updates` is the most to come. */
tw_status tw_updater_init(tw_updater *updater, const tw_rule *rule, tw_run *run, int64_t updates,
                          tw_error *err);

static inline double tw_updater_next_rate(const tw_updater *updater)
{
    return tw_schedule_is_constant(&updater->schedule)
               ? updater->schedule.rate
               : tw_schedule_rate(&updater->schedule, updater->made_earlier + updater->made);
}

/* Clips a gradient and adds noise to it, as far as the options ask. */
void tw_updater_disturb(tw_updater *updater, int64_t size, double *gradient);

static inline bool tw_updater_disturbs(const tw_updater *updater)
{
    return updater->clip > 0.0 || updater->noise > 0.0;
}

/* Whether an update only takes the rate times the gradient from the weights. */
static inline bool tw_updater_is_plain(const tw_updater *updater)
{
    return updater->rule->slots == 0 && !updater->all.l1 && !updater->all.lower && !updater->sum &&
           !tw_updater_disturbs(updater);
}

/* Counts an update that has left `weights`, and adds them to `sum` if it is time to. */
void tw_updater_count(tw_updater *updater, int64_t size, const double *weights, double *sum);

/* Updates `at`, which is `all` or a gathered part of it with its part of `sum`. */
static inline void tw_updater_move(tw_updater *updater, const tw_rule_arrays *at,
                                   const tw_rule_gradient *gradient, double *sum)
{
    tw_rule_step *step = &updater->step;

    step->rate = tw_updater_next_rate(updater);
    step->power1 = step->power1 > 1e-20 ? step->power1 * step->beta1 : 0.0; /* never subnormal */
    step->power2 = step->power2 > 1e-20 ? step->power2 * step->beta2 : 0.0;
    updater->rule->update(at, gradient, step);
    if (sum)
        tw_updater_count(updater, at->size, at->weights, sum);
    else
        updater->made++;
}

/* The same with a whole gradient, which is first clipped and given its noise. */
static inline void tw_updater_apply(tw_updater *updater, const tw_rule_arrays *at, double *gradient,
                                    double *sum)
{
    if (tw_updater_disturbs(updater))
        tw_updater_disturb(updater, at->size, gradient);
    tw_updater_move(updater, at, &(tw_rule_gradient){gradient, 1.0, NULL}, sum);
}

/* The iterate to report: the weights, or their mean once averaging has begun. */
void tw_updater_result(const tw_updater *updater, double *parameters);

#endif
