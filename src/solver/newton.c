/* Newton's method with a line search. */
#include "solver/stepper.h"

static tw_status choose_direction(tw_stepper *stepper, tw_run *run, tw_error *err)
{
    if (!tw_stepper_is_sound(run))
        return TW_OK;

    /* After steps that shrink this fast, the last Hessian may already show that we are done. */
    const bool constant = tw_loss_is(stepper->risk->loss, TW_LOSS_QUADRATIC);
    if (stepper->preconditioner.exact && (stepper->shrinkage < 0.05 || constant)) {
        const double decrement = stepper->decrement;
        const double shrinkage = stepper->shrinkage;
        tw_stepper_aim(stepper, run);
        tw_stepper_measure(stepper, run);
        tw_stepper_judge(stepper, run, constant ? 1e3 : shrinkage, constant);
        if (run->finished || constant)
            return TW_OK;
        stepper->decrement = decrement;
    }

    TW_CHECK(tw_preconditioner_refresh(&stepper->preconditioner, (tw_sample){0}, err));
    tw_stepper_aim(stepper, run);
    tw_stepper_measure(stepper, run);
    tw_stepper_judge(stepper, run, stepper->shrinkage, true);
    return TW_OK;
}

static tw_status start(tw_run *run, tw_error *err)
{
    tw_stepper *stepper = run->state = TW_NEW(&run->arena, tw_stepper, 1);

    TW_CHECK(tw_arena_check(&run->arena, err));
    TW_CHECK(
        tw_stepper_init(stepper, run, tw_whole_preconditioner(tw_risk_of(run->objective)), err));
    TW_CHECK(tw_stepper_begin(stepper, run, err));
    return choose_direction(stepper, run, err);
}

static tw_status step(tw_run *run, tw_error *err)
{
    TW_CHECK(tw_stepper_move(run->state, run, true, err));
    return choose_direction(run->state, run, err);
}

const tw_solver tw_newton_solver = {.name = "newton", .start = start, .step = step};
