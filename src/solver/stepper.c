#include "solver/stepper.h"

#include <math.h>

#include "base/vector.h"
#include "solver/accuracy.h"

tw_status tw_stepper_init(tw_stepper *stepper, tw_run *run, tw_preconditioner_kind kind,
                          tw_error *err)
{
    *stepper = (tw_stepper){.risk = tw_risk_of(run->objective), .decrement = INFINITY};
    TW_CHECK(tw_line_init(&stepper->line, run, err));
    return tw_preconditioner_init(&stepper->preconditioner, stepper->risk, kind, &run->arena, err);
}

tw_status tw_stepper_begin(tw_stepper *stepper, tw_run *run, tw_error *err)
{
    const bool may_sample = !run->warm && tw_is_whole(stepper->preconditioner.kind);

    TW_CHECK(may_sample ? tw_warm_start(stepper, run, err) : tw_run_evaluate(run, err));
    stepper->first_value = run->value;
    return TW_OK;
}

bool tw_stepper_is_sound(const tw_run *run)
{
    return !run->finished && isfinite(run->value + tw_sum(run->objective->size, run->gradient));
}

void tw_stepper_aim(tw_stepper *stepper, const tw_run *run)
{
    for (int64_t j = 0; j < run->objective->size; j++)
        stepper->line.direction[j] = -run->gradient[j];
    tw_precondition(&stepper->preconditioner, stepper->line.direction);
}

void tw_stepper_measure(tw_stepper *stepper, tw_run *run)
{
    const double decrement =
        fabs(tw_dot(run->objective->size, run->gradient, stepper->line.direction));

    stepper->shrinkage = isinf(stepper->decrement) ? 1.0 : sqrt(decrement / stepper->decrement);
    stepper->decrement = decrement;
    run->gap = 0.5 * decrement;
}

static double size_of_values(const tw_stepper *stepper, const tw_run *run)
{
    return fabs(run->value) + fabs(stepper->first_value - run->value);
}

void tw_stepper_judge(tw_stepper *stepper, tw_run *run, double doubt, bool trusted)
{
    const double *direction = stepper->line.direction;
    stepper->change = tw_relative_change(stepper->risk, stepper->preconditioner.scale,
                                         run->parameters, direction);

    /* The last step is not evaluated, so it must be too small to matter to any row's score. */
    if (stepper->change * fmax(doubt, 0.01) <= tw_wanted_accuracy(stepper->risk)) {
        tw_add_scaled(run->objective->size, run->parameters, 1.0, direction, run->parameters);
        run->value -= fmin(run->gap, fabs(run->value));
        tw_run_finish(run, TW_CONVERGED);
    } else if (trusted && run->iteration > 0 && stepper->shrinkage > 0.8 &&
               run->gap <= 1e-15 * size_of_values(stepper, run)) {
        tw_run_finish(run, TW_CONVERGED);
    }
}

void tw_stepper_stall(const tw_stepper *stepper, tw_run *run)
{
    tw_finish_stalled(run, size_of_values(stepper, run));
}

tw_status tw_stepper_move(tw_stepper *stepper, tw_run *run, bool trusted, tw_error *err)
{
    stepper->line.step = 1.0;
    TW_CHECK(tw_line_search(&stepper->line, run, err));
    if (stepper->line.step == 0.0 && trusted)
        tw_stepper_stall(stepper, run);
    return TW_OK;
}
