/*
 * Least squares: the normal equations by Cholesky, or QR where that is not accurate enough, and
 * then refinement against residuals from the rows themselves until nothing more is gained.
 */
#include <math.h>

#include "base/vector.h"
#include "solver/stepper.h"

/* The Gram matrix of [X r], for the residuals r of the intercept alone, gives all in one pass. */
static tw_status augmented_gram(tw_risk *risk, tw_run *run, double intercept, double *gram,
                                tw_arena *arena, tw_error *err)
{
    const tw_examples *examples = &risk->examples;
    const tw_matrix *x = &examples->x;
    const void *target = examples->y;
    tw_block *blocks = TW_NEW(arena, tw_block, x->block_count + 1);
    TW_CHECK(tw_arena_check(arena, err));

    if (examples->offset) {
        tw_add_scaled(x->rows, examples->y, -1.0, examples->offset, risk->scores);
        target = risk->scores;
    }
    for (int64_t b = 0; b < x->block_count; b++)
        blocks[b] = x->blocks[b];
    blocks[x->block_count] =
        (tw_block){.kind = TW_BLOCK_COLUMNS, .columns = 1, .column = &target, .centre = &intercept};

    const tw_matrix augmented = tw_matrix_of(x, x->columns + 1, x->block_count + 1, blocks);
    tw_gram scratch;
    TW_CHECK(tw_gram_init(&scratch, &augmented, run->options, arena, err));
    TW_CHECK(tw_gram_compute(&scratch, examples->weight, (tw_sample){0}, gram, err));
    return tw_risk_average(risk, gram, augmented.columns * augmented.columns, err);
}

/* Sets the value, gradient and Hessian at the model with nothing but its intercept. */
static tw_status expand(tw_stepper *stepper, tw_run *run, tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    tw_risk *risk = stepper->risk;
    const int64_t size = risk->width;
    const double intercept = risk->intercept ? run->parameters[0] : 0.0;
    double *gram = TW_NEW(&arena, double, (size + 1) * (size + 1));

    TW_TRY(augmented_gram(risk, run, intercept, gram, &arena, err));
    for (int64_t i = 0; i < size; i++) {
        const double *row = gram + i * (size + 1);
        for (int64_t j = 0; j < size; j++)
            stepper->preconditioner.hessian[i * size + j] = 2.0 * row[j];
        run->gradient[i] = -2.0 * row[size];
        run->parameters[i] = i == 0 ? intercept : 0.0;
    }
    stepper->first_value = run->value = gram[size * (size + 1) + size];
done:
    tw_arena_free(&arena);
    return status;
}

static tw_status start(tw_run *run, tw_error *err)
{
    tw_stepper *stepper = run->state = TW_NEW(&run->arena, tw_stepper, 1);

    TW_CHECK(tw_arena_check(&run->arena, err));
    TW_CHECK(tw_stepper_init(stepper, run, TW_PRECONDITIONER_FULL, err));
    TW_CHECK(expand(stepper, run, err));
    if (!tw_stepper_is_sound(run))
        return TW_OK;

    TW_CHECK(tw_preconditioner_factor(&stepper->preconditioner, true, err));
    tw_stepper_aim(stepper, run);
    tw_stepper_measure(stepper, run);
    return TW_OK;
}

static tw_status step(tw_run *run, tw_error *err)
{
    tw_stepper *stepper = run->state;

    tw_add_scaled(run->objective->size, run->parameters, 1.0, stepper->line.direction,
                  run->parameters);
    TW_CHECK(tw_run_evaluate(run, err));
    tw_stepper_aim(stepper, run);
    tw_stepper_measure(stepper, run);

    /* The whole error is doubted a thousandfold: least squares is held to QR's accuracy. */
    tw_stepper_judge(stepper, run, 1e3, false);
    if (!run->finished && run->iteration > 0 && !(stepper->shrinkage < 0.5))
        tw_stepper_stall(stepper, run);
    return TW_OK;
}

const tw_triangle *tw_exact_factor(const tw_run *run)
{
    return ((const tw_stepper *)run->state)->preconditioner.triangles;
}

const tw_solver tw_exact_solver = {.name = "exact", .start = start, .step = step};
