/*
 * L-BFGS whose first guess is the Hessian of a sample of the rows. A good sample gains well over a
 * digit in each pass. Slow progress shows a stale or misleading one, and buys a new, larger one.
 */
#include <math.h>

#include "solver/accuracy.h"
#include "solver/history.h"
#include "solver/stepper.h"

static const double SLOW_SHRINKAGE = 0.2;
static const double MOST_REFRESH_WORK = 2e10;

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
           (preconditioner->exact || !tw_is_whole(preconditioner->kind));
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

static double passes_to_finish(const tw_stepper *stepper, double shrinkage)
{
    const double wanted = fmax(tw_wanted_accuracy(stepper->risk), 1e-12);
    return log(fmin(wanted / stepper->change, 0.5)) / log(fmin(shrinkage, 0.9));
}

/* A new Hessian is bought when it saves more passes than it costs. */
static bool should_refresh(const sketched *solver)
{
    const tw_stepper *stepper = &solver->stepper;
    const tw_risk *risk = stepper->risk;
    const double steps = (double)solver->steps_since_refresh;

    if (stepper->line.step == 0.0)
        return true;
    if (!tw_is_whole(stepper->preconditioner.kind)) /* it costs the history too */
        return steps >= ldexp(TW_HISTORY_LENGTH, solver->refreshes);

    /* A sample errs by its noise, and any Hessian by how far the optimum still is. */
    const double unsampled = tw_sample_factor(solver->sample) - 1.0;
    const double noise = 1.5 * sqrt((double)risk->width * unsampled / (double)tw_risk_rows(risk));
    const double best = fmin(noise + 0.02 * fmin(stepper->change, 3.0), SLOW_SHRINKAGE);
    const double price =
        tw_preconditioner_passes(risk, stepper->preconditioner.kind, solver->sample);
    return steps >= fmin(0.25 * price, 50.0) &&
           passes_to_finish(stepper, stepper->shrinkage) > price + passes_to_finish(stepper, best);
}

static tw_status start(tw_run *run, tw_error *err)
{
    const tw_risk *risk = tw_risk_of(run->objective);
    const tw_sample sample = tw_preconditioner_sample(risk);
    const tw_preconditioner_kind whole = tw_whole_preconditioner(risk);
    const tw_preconditioner_kind kind =
        tw_preconditioner_passes(risk, whole, sample) * risk->pass.work > MOST_REFRESH_WORK
            ? tw_partial_preconditioner(risk)
            : whole;
    sketched *solver = run->state = TW_NEW(&run->arena, sketched, 1);

    TW_CHECK(tw_arena_check(&run->arena, err));
    TW_CHECK(tw_stepper_init(&solver->stepper, run, kind, err));
    TW_CHECK(tw_history_init(&solver->history, run, err));
    TW_CHECK(tw_stepper_begin(&solver->stepper, run, err));
    if (!tw_stepper_is_sound(run))
        return TW_OK;

    solver->sample = sample;
    TW_CHECK(refresh(solver, run, err));
    tw_stepper_measure(&solver->stepper, run);
    return TW_OK;
}

static tw_status step(tw_run *run, tw_error *err)
{
    sketched *solver = run->state;
    tw_stepper *stepper = &solver->stepper;
    const bool full = tw_is_whole(stepper->preconditioner.kind);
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
