/* Newton's early steps are rough, so they are taken on small samples, and only the last on all
 * rows. */
#include <math.h>

#include "base/vector.h"
#include "solver/stepper.h"

enum {
    ROWS_PER_PARAMETER = 50,
    LEAST_ROWS = 3000,
    FINEST_SAMPLE = 8, /* one row in this many */
    MOST_STEPS = 12
};

/*
 * A level that is rare may show one class alone in a sample, and run off to infinity. A ridge
 * worth two rows holds it. `sampled_rows` times the mean curvature is the weight of all of them.
 */
static void hold_levels(const tw_risk *risk, const double *l2, double sampled_rows,
                        double mean_curvature, double *ridge)
{
    const tw_matrix *x = &risk->examples.x;

    for (int64_t k = 0, j = 0; k < risk->outputs; k++) {
        for (const tw_block *block = x->blocks; block < x->blocks + x->block_count; block++) {
            const bool levels = block->kind == TW_BLOCK_CODES && !block->values;
            for (const int64_t end = j + block->columns; j < end; j++)
                ridge[j] = tw_element_or(l2, j, 0.0) +
                           (levels ? 2.0 * mean_curvature / sampled_rows : 0.0);
        }
    }
}

/* Takes Newton steps on the risk's current sample, which has just been evaluated. */
static tw_status descend(tw_stepper *stepper, tw_run *run, int most_steps, tw_error *err)
{
    double first_decrement = 0.0;

    for (int step = 0; step < most_steps && tw_stepper_is_sound(run); step++) {
        TW_CHECK(tw_preconditioner_refresh(&stepper->preconditioner, stepper->risk->sample, err));
        tw_stepper_aim(stepper, run);
        tw_stepper_measure(stepper, run);
        TW_CHECK(tw_stepper_move(stepper, run, false, err));
        first_decrement = fmax(first_decrement, stepper->decrement);
        if (stepper->decrement <= 3e-3 * first_decrement)
            break;
    }
    return TW_OK;
}

/* Leaves in `start_value` what the small sample makes of the point that it set out from. */
static tw_status fit_samples(tw_stepper *stepper, tw_run *run, int64_t every, double *ridge,
                             double *start_value, tw_error *err)
{
    tw_risk *risk = stepper->risk;
    const double *l2 = risk->objective.penalty.l2;
    const double rows = (double)tw_risk_rows(risk);

    risk->sample = (tw_sample){every, (uint64_t)run->options->seed + 1};
    TW_CHECK(tw_run_evaluate(run, err));
    *start_value = run->value;

    /* Rows outside the sample have had no curvature stored yet, so they add nothing. */
    const double curvature = risk->outputs > 1 ? 1.0 / (double)risk->outputs
                                               : tw_risk_mean_curvature(risk) * (double)every;
    hold_levels(risk, l2, rows / (double)every, curvature, ridge);
    risk->objective.penalty.l2 = ridge;
    TW_CHECK(descend(stepper, run, MOST_STEPS, err));
    if (every < 2 * (int64_t)FINEST_SAMPLE)
        return TW_OK;

    /* Then a larger sample: with Hessians of its own if they are cheap, else on the small one's.
     */
    risk->sample.every = FINEST_SAMPLE;
    hold_levels(risk, l2, rows / FINEST_SAMPLE, curvature, ridge);
    TW_CHECK(tw_run_evaluate(run, err));
    if (tw_risk_hessian_passes(risk) < 3.0)
        return descend(stepper, run, 2, err);
    tw_stepper_aim(stepper, run);
    TW_CHECK(tw_stepper_move(stepper, run, false, err));

    /* Where the step was taken whole, the gradient there gives a second one for nothing. */
    tw_stepper_aim(stepper, run);
    if (stepper->line.step == 1.0)
        tw_add_scaled(risk->objective.size, run->parameters, 1.0, stepper->line.direction,
                      run->parameters);
    return TW_OK;
}

/* How many rows' worth of evidence there is: where events are rare, little more than their own. */
static int64_t telling_rows(const tw_risk *risk, const double *start)
{
    const tw_loss *loss = risk->loss;

    if (!loss->type->escape || tw_loss_is(loss, TW_LOSS_DISPERSED) || !risk->intercept ||
        risk->examples.offset)
        return tw_risk_rows(risk);
    const double curvature = loss->type->derivatives(loss, start[0], 0.0).curvature;
    return (int64_t)(fmin(20.0 * curvature, 1.0) * (double)tw_risk_rows(risk));
}

tw_status tw_warm_start(tw_stepper *stepper, tw_run *run, tw_error *err)
{
    tw_risk *risk = stepper->risk;
    const tw_objective unsampled = risk->objective;
    const int64_t size = unsampled.size;
    const int64_t every =
        telling_rows(risk, run->parameters) / tw_max(ROWS_PER_PARAMETER * size, LEAST_ROWS);
    if (every < FINEST_SAMPLE)
        return tw_run_evaluate(run, err);

    double *start = TW_COPY(&run->arena, double, run->parameters, size);
    double *ridge = TW_NEW(&run->arena, double, size);
    double start_value = 0.0;
    TW_CHECK(tw_arena_check(&run->arena, err));

    const tw_status status = fit_samples(stepper, run, every, ridge, &start_value, err);
    risk->sample = (tw_sample){0};
    risk->objective = unsampled;
    stepper->decrement = INFINITY;
    tw_zero(size, stepper->preconditioner.scale);
    TW_CHECK(status);

    TW_CHECK(tw_run_evaluate(run, err));
    if (run->value < start_value)
        return TW_OK;

    /* The samples may have misled, as they do when a class is rare. */
    const double warm_value = run->value;
    double *warm = ridge;
    tw_copy(size, run->parameters, warm);
    tw_copy(size, start, run->parameters);
    TW_CHECK(tw_run_evaluate(run, err));
    if (!(warm_value < run->value))
        return TW_OK;
    tw_copy(size, warm, run->parameters);
    return tw_run_evaluate(run, err);
}
