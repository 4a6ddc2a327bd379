#include "solver/jam.h"

#include <math.h>

#include "base/vector.h"
#include "objective/function.h"
#include "solver/general.h"

/* A run crawls if so many steps lower the value by less than this share of it. */
enum { PACE_STEPS = 10 };
static const double CRAWL = 1e-4;

static const double NEARBY = 1e-6; /* as a share of the parameters' extent */

static double unit_of(const tw_jam *jam, int64_t j)
{
    return jam->extent[j] > 0.0 ? jam->extent[j] : 1.0;
}

static double slope_of(const tw_jam *jam, const tw_run *run, int64_t j)
{
    return tw_run_at_bound(run, j) ? 0.0 : run->gradient[j] * unit_of(jam, j);
}

/* How much the gradient changes over a step of `rate` times the slope; NaN if undefined there. */
static tw_status change_downhill(const tw_jam *jam, tw_run *run, double rate, double *change,
                                 tw_error *err)
{
    const int64_t size = run->objective->size;
    double value = 0.0, squares = 0.0;

    for (int64_t j = 0; j < size; j++)
        jam->point[j] = run->parameters[j] - rate * slope_of(jam, run, j) * unit_of(jam, j);
    tw_project(&run->objective->penalty, size, jam->point);
    TW_CHECK(tw_objective_evaluate(run->objective, jam->point, &value, jam->gradient, err));
    for (int64_t j = 0; j < size; j++) {
        const double part = (jam->gradient[j] - run->gradient[j]) * unit_of(jam, j);
        squares += part * part;
    }
    *change = isfinite(value) ? sqrt(squares) : NAN;
    return TW_OK;
}

/* A smooth gradient changes in proportion to the distance, and one at a kink jumps just once. */
static tw_status stall_at_kink(const tw_jam *jam, tw_run *run, tw_error *err)
{
    double squares = 0.0, near = 0.0, far = 0.0;

    for (int64_t j = 0; j < run->objective->size; j++)
        squares += slope_of(jam, run, j) * slope_of(jam, run, j);
    const double slope = sqrt(squares);
    if (slope * NEARBY <= 1e-13 * fabs(run->value))
        return TW_OK;

    TW_CHECK(change_downhill(jam, run, 0.1 * NEARBY / slope, &near, err));
    if (!(near > 0.01 * slope && near < 1e6 * slope))
        return TW_OK;
    TW_CHECK(change_downhill(jam, run, NEARBY / slope, &far, err));
    if (far < 2.0 * near)
        tw_run_stall(run, false);
    return TW_OK;
}

tw_status tw_jam_check(tw_jam *jam, tw_run *run, tw_error *err)
{
    const int64_t size = run->objective->size;
    const bool due = run->iteration % PACE_STEPS == 0;

    if (!jam->extent) {
        *jam = (tw_jam){TW_NEW(&run->arena, double, size), TW_NEW(&run->arena, double, size),
                        TW_NEW(&run->arena, double, size), INFINITY};
        TW_CHECK(tw_arena_check(&run->arena, err));
    }
    if (due || run->finished || size <= TW_FEW_VARIABLES)
        for (int64_t j = 0; j < size; j++)
            if (fabs(run->parameters[j]) > jam->extent[j])
                jam->extent[j] = fabs(run->parameters[j]);

    /* A run that has a reason for converging met a rule of the user's own. */
    if (run->finished)
        return run->outcome == TW_CONVERGED && !run->reason[0] ? stall_at_kink(jam, run, err)
                                                               : TW_OK;
    if (!due)
        return TW_OK;
    const bool crawls = jam->earlier_value - run->value < CRAWL * fabs(run->value);
    jam->earlier_value = run->value;
    return crawls ? stall_at_kink(jam, run, err) : TW_OK;
}
