#include "solver/schedule.h"

#include <math.h>

#include "base/text.h"

static const struct {
    const char *name;
    double decay;   /* the default */
    bool is_factor; /* so it cannot be above 1 */
} KINDS[] = {
    [TW_SCHEDULE_CONSTANT] = {"constant", NAN, false},
    [TW_SCHEDULE_INVERSE] = {"inverse", 1.0, false},
    [TW_SCHEDULE_INVERSE_SQRT] = {"inverse-sqrt", 1.0, false},
    [TW_SCHEDULE_POWER] = {"power", 0.25, false},
    [TW_SCHEDULE_EXPONENTIAL] = {"exponential", NAN, true},
    [TW_SCHEDULE_STEP] = {"step", 0.1, true},
    [TW_SCHEDULE_COSINE] = {"cosine", NAN, false},
    [TW_SCHEDULE_PLATEAU] = {"plateau", 0.2, true},
};

tw_status tw_schedule_init(const tw_options *options, int64_t updates, tw_schedule *schedule,
                           tw_error *err)
{
    tw_schedule_kind kind = TW_SCHEDULE_PLATEAU;
    while (kind > TW_SCHEDULE_CONSTANT && !tw_is(options->schedule, KINDS[kind].name))
        kind--;

    const int64_t length = tw_max(updates - options->warmup, 1);
    const double usual =
        kind == TW_SCHEDULE_EXPONENTIAL ? pow(0.01, 1.0 / (double)length) : KINDS[kind].decay;

    if (!isnan(options->decay) && isnan(usual))
        return TW_FAIL(err, TW_ERROR_USAGE, "--decay has no effect on --schedule %s",
                       options->schedule);
    if (options->decay > 1.0 && KINDS[kind].is_factor)
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "--schedule %s multiplies the rate by --decay, which must be at most 1",
                       options->schedule);
    if (options->decay_every > 0 && kind != TW_SCHEDULE_STEP)
        return TW_FAIL(err, TW_ERROR_USAGE, "--decay-every needs --schedule step");

    *schedule = (tw_schedule){
        .kind = kind,
        .decay = isnan(options->decay) ? usual : options->decay,
        .warmup = options->warmup,
        .every = options->decay_every > 0 ? options->decay_every : (length + 3) / 4,
        .length = length,
    };
    return TW_OK;
}

static inline double share_of_rate(const tw_schedule *schedule, int64_t made)
{
    const double t = (double)made, decay = schedule->decay;
    const int64_t steps = schedule->kind == TW_SCHEDULE_STEP ? made / schedule->every : 0;

    switch (schedule->kind) {
    case TW_SCHEDULE_INVERSE:
        return 1.0 / (1.0 + decay * t);
    case TW_SCHEDULE_INVERSE_SQRT:
        return 1.0 / sqrt(1.0 + decay * t);
    case TW_SCHEDULE_POWER:
        return pow(1.0 + t, -decay);
    case TW_SCHEDULE_EXPONENTIAL:
        return pow(decay, t);
    case TW_SCHEDULE_STEP:
        return pow(decay, (double)steps);
    case TW_SCHEDULE_COSINE:
        return 0.5 * (1.0 + cos(M_PI * fmin(t / (double)schedule->length, 1.0)));
    default:
        return 1.0;
    }
}

double tw_schedule_rate(const tw_schedule *schedule, int64_t made)
{
    if (made < schedule->warmup)
        return schedule->rate * (double)(made + 1) / (double)schedule->warmup;
    return schedule->rate * share_of_rate(schedule, made - schedule->warmup);
}

void tw_schedule_list_rates(const tw_schedule *schedule, int64_t made, int64_t count, double *rates)
{
    const tw_schedule own = *schedule; /* a copy, which the stores cannot alias */

    for (int64_t t = 0; t < count; t++)
        rates[t] = tw_schedule_rate(&own, made + t);
}
