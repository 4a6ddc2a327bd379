#include "solver/general.h"

#include <math.h>

#include "base/vector.h"

/* Products of a few such numbers overflow. */
static const double FAR_AWAY = 1e100;

tw_status tw_box_init(tw_box *box, tw_run *run, tw_error *err)
{
    const int64_t size = run->objective->size;

    *box = (tw_box){TW_NEW(&run->arena, double, size), TW_NEW(&run->arena, double, size),
                    TW_NEW(&run->arena, double, size)};
    return tw_arena_check(&run->arena, err);
}

void tw_box_update(const tw_box *box, const tw_run *run)
{
    const tw_penalty *penalty = &run->objective->penalty;

    for (int64_t j = 0; j < run->objective->size; j++) {
        const double w = run->parameters[j], l1 = tw_element_or(penalty->l1, j, 0.0);
        const double side = w != 0.0 ? w : -run->gradient[j];
        const double slope = run->gradient[j] + copysign(l1, side);
        double lower = tw_element_or(penalty->lower, j, -INFINITY);
        double upper = tw_element_or(penalty->upper, j, INFINITY);
        if (l1 > 0.0 && signbit(side))
            upper = fmin(upper, 0.0);
        else if (l1 > 0.0)
            lower = fmax(lower, 0.0);

        const bool stays = (penalty->held && penalty->held[j]) || (w <= lower && slope >= 0.0) ||
                           (w >= upper && slope <= 0.0);
        box->slope[j] = stays ? 0.0 : slope;
        box->lower[j] = stays ? w : lower;
        box->upper[j] = stays ? w : upper;
    }
}

void tw_project(const tw_penalty *penalty, int64_t size, double *parameters)
{
    for (int64_t j = 0; penalty->lower && j < size; j++)
        if (parameters[j] < penalty->lower[j])
            parameters[j] = penalty->lower[j];
    for (int64_t j = 0; penalty->upper && j < size; j++)
        if (parameters[j] > penalty->upper[j])
            parameters[j] = penalty->upper[j];
}

bool tw_run_at_bound(const tw_run *run, int64_t j)
{
    const tw_penalty *penalty = &run->objective->penalty;

    return run->parameters[j] <= tw_element_or(penalty->lower, j, -INFINITY) ||
           run->parameters[j] >= tw_element_or(penalty->upper, j, INFINITY);
}

void tw_run_stall(tw_run *run, bool by_rounding)
{
    if (by_rounding) {
        tw_run_finish(run, TW_CONVERGED);
    } else {
        tw_run_stop(run, TW_MAX_ITER, "no step lowers the objective");
        run->stalled = true;
        run->gap = NAN;
    }
}

void tw_run_escape(tw_run *run)
{
    tw_run_stop(run, TW_DIVERGED, "the objective falls without end");
    tw_notes_add(run->notes, "diverged",
                 "the objective keeps falling, so it has no minimum this way; check its sign, or "
                 "set --lower and --upper");
}

bool tw_run_escaped(tw_run *run)
{
    const int64_t size = run->objective->size;

    if (run->value > -FAR_AWAY * FAR_AWAY &&
        tw_dot(size, run->parameters, run->parameters) < FAR_AWAY * FAR_AWAY)
        return false;
    tw_run_escape(run);
    return true;
}
