/*
 * L-BFGS whose first guess is the Hessian of a sample of the rows. A good sample gains well over a
 * digit in each pass. Slow progress shows a stale or misleading one, and buys a new, larger one.
 */
#include <math.h>

#include "solver/history.h"
#include "solver/stepper.h"

static const double SLOW_SHRINKAGE = 0.2;

typedef struct sketched {
    tw_stepper stepper;
    tw_history history;
    tw_sample sample;
    int refreshes;
    int64_t steps_since_refresh;
} sketched;

static bool is_trusted(const sketched *solver)
{
    const tw_preconditioner *preconditioner = &solver->stepper.preconditioner;
    return solver->steps_since_refresh == 0 &&
           (preconditioner->exact || preconditioner->kind != TW_PRECONDITIONER_FULL);
}

static tw_status refresh(sketched *solver, const tw_run *run, tw_error *err)
{
    if (++solver->refreshes > 2)
        solver->sample.every /= 3;
    solver->steps_since_refresh = 0;
    solver->history.count = 0;
    TW_CHECK(tw_preconditioner_refresh(&solver->stepper.preconditioner, solver->sample, err));
    tw_stepper_aim(&solver->stepper, run);
    return TW_OK;
}

/* A refresh is bought once as much has been spent on slow steps as it costs. */
static bool should_refresh(const sketched *solver)
{
    const tw_stepper *stepper = &solver->stepper;
    const tw_preconditioner_kind kind = stepper->preconditioner.kind;
    const double price =
        kind == TW_PRECONDITIONER_FULL
            ? tw_preconditioner_passes(stepper->risk, kind, solver->sample)
            : ldexp(TW_HISTORY_LENGTH, solver->refreshes); /* forgetting the history is the cost */

    return stepper->line.step == 0.0 ||
           (stepper->shrinkage > SLOW_SHRINKAGE && (double)solver->steps_since_refresh >= price);
}

static tw_status start(tw_run *run, tw_error *err)
{
    const tw_risk *risk = tw_risk_of(run->objective);
    const tw_sample sample = tw_preconditioner_sample(risk);
    const tw_preconditioner_kind kind =
        isinf(tw_preconditioner_passes(risk, TW_PRECONDITIONER_FULL, sample))
            ? tw_partial_preconditioner(risk)
            : TW_PRECONDITIONER_FULL;
    sketched *solver = run->state = TW_NEW(&run->arena, sketched, 1);

    TW_CHECK(tw_arena_check(&run->arena, err));
    TW_CHECK(tw_stepper_init(&solver->stepper, run, kind, err));
    TW_CHECK(tw_history_init(&solver->history, run, err));
    TW_CHECK(tw_stepper_begin(&solver->stepper, run, err));
    if (!tw_stepper_is_sound(run))
        return TW_OK;

    solver->sample = tw_preconditioner_sample(risk);
    TW_CHECK(refresh(solver, run, err));
    tw_stepper_measure(&solver->stepper, run);
    return TW_OK;
}

static tw_status step(tw_run *run, tw_error *err)
{
    sketched *solver = run->state;
    tw_stepper *stepper = &solver->stepper;
    const bool full = stepper->preconditioner.kind == TW_PRECONDITIONER_FULL;
    const double earlier_shrinkage = stepper->shrinkage;

    TW_CHECK(tw_stepper_move(stepper, run, is_trusted(solver), err));
    if (!tw_stepper_is_sound(run))
        return TW_OK;
    solver->steps_since_refresh++;
    tw_history_add(&solver->history, &stepper->line, run);
    tw_history_direction(&solver->history, run->gradient, tw_precondition, &stepper->preconditioner,
                         stepper->line.direction);
    tw_stepper_measure(stepper, run);

    /* Without the full Hessian, a direction can fall far short of the error. */
    tw_stepper_judge(stepper, run, full ? 1.5 * fmax(stepper->shrinkage, earlier_shrinkage) : 100.0,
                     false);
    if (run->finished || !should_refresh(solver))
        return TW_OK;

    const double shrinkage = stepper->shrinkage;
    TW_CHECK(refresh(solver, run, err));
    tw_stepper_measure(stepper, run);
    stepper->shrinkage = shrinkage;
    if (stepper->preconditioner.exact)
        tw_stepper_judge(stepper, run, 1.0, true);
    return TW_OK;
}

const tw_solver tw_sketched_solver = {.name = "lbfgs", .start = start, .step = step};
