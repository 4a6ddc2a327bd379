/* Truncated Newton: each direction comes from preconditioned conjugate gradients, a pass a step. */
#include <math.h>

#include "base/vector.h"
#include "solver/accuracy.h"
#include "solver/stepper.h"

enum { LEAST_CG_STEPS = 20, MOST_CG_STEPS = 2000 };

typedef struct newton_cg {
    tw_stepper stepper;
    double *residual, *preconditioned, *conjugate, *product;
    double first_decrement;
    double reached; /* by how much the last solve shrank its residual */
    int64_t passes, passes_since_refresh;
} newton_cg;

/* How many more passes may be spent before the whole Hessian is bought. */
static double passes_left(const newton_cg *solver)
{
    const tw_risk *risk = solver->stepper.risk;
    const tw_preconditioner_kind full = tw_whole_preconditioner(risk);

    if (solver->stepper.preconditioner.kind == full)
        return INFINITY;

    /* Least squares needs it only once. */
    const double uses = tw_loss_is(risk->loss, TW_LOSS_QUADRATIC) ? 0.5 : 1.5;
    return uses * tw_preconditioner_passes(risk, full, tw_preconditioner_sample(risk)) -
           (double)solver->passes;
}

/* Each improvement is bought once as much has been spent on passes as it costs. */
static tw_status maintain_preconditioner(newton_cg *solver, tw_run *run, tw_error *err)
{
    tw_preconditioner *preconditioner = &solver->stepper.preconditioner;
    tw_risk *risk = solver->stepper.risk;
    const tw_preconditioner_kind full = tw_whole_preconditioner(risk);
    const bool upgrade = passes_left(solver) <= 0.0;

    if (upgrade)
        TW_CHECK(tw_preconditioner_init(preconditioner, risk, full, &run->arena, err));

    const tw_sample sample = tw_preconditioner_sample(risk);
    const double price = tw_preconditioner_passes(risk, preconditioner->kind, sample);
    const bool settled = solver->stepper.decrement < 1e-4 * solver->first_decrement &&
                         !tw_is_whole(preconditioner->kind);
    if (!upgrade && solver->passes > 0 && (settled || (double)solver->passes_since_refresh < price))
        return TW_OK;
    solver->passes_since_refresh = 0;
    return tw_preconditioner_refresh(preconditioner, sample, err);
}

static tw_status multiply(newton_cg *solver, const tw_run *run, tw_error *err)
{
    const tw_objective *objective = run->objective;

    TW_CHECK(tw_progress(run->options, "fitting", NAN, err));
    TW_CHECK(tw_risk_hessian_times(solver->stepper.risk, solver->conjugate, solver->product, err));
    for (int64_t j = 0; objective->penalty.l2 && j < objective->size; j++)
        solver->product[j] += objective->penalty.l2[j] * solver->conjugate[j];
    solver->passes++;
    solver->passes_since_refresh++;
    return TW_OK;
}

/* Returns the residual's squared length as the preconditioner measures it. */
static double precondition_residual(newton_cg *solver, int64_t size)
{
    tw_copy(size, solver->residual, solver->preconditioned);
    tw_precondition(&solver->stepper.preconditioner, solver->preconditioned);
    return tw_dot(size, solver->residual, solver->preconditioned);
}

/* Solves until the residual has shrunk by `forcing`, and says by how much it did. */
static tw_status solve(newton_cg *solver, const tw_run *run, double forcing, double *reached,
                       tw_error *err)
{
    const int64_t size = run->objective->size;
    const double most_steps = fmin(fmax(passes_left(solver), LEAST_CG_STEPS), MOST_CG_STEPS);
    double *direction = solver->stepper.line.direction;

    tw_zero(size, direction);
    tw_add_scaled(size, direction, -1.0, run->gradient, solver->residual);
    const double first = precondition_residual(solver, size);
    double current = first;
    tw_copy(size, solver->preconditioned, solver->conjugate);

    for (int steps = 0; steps < most_steps && current > forcing * forcing * first; steps++) {
        TW_CHECK(multiply(solver, run, err));
        const double curvature = tw_dot(size, solver->conjugate, solver->product);
        const double length = current / curvature;
        if (!(length > 0.0 && length < 1e12)) { /* flat this way: the line search finds how far */
            tw_add_scaled(size, direction, 1.0, solver->conjugate, direction);
            break;
        }
        tw_add_scaled(size, direction, length, solver->conjugate, direction);
        tw_add_scaled(size, solver->residual, -length, solver->product, solver->residual);

        const double previous = current;
        current = precondition_residual(solver, size);
        tw_add_scaled(size, solver->preconditioned, current / previous, solver->conjugate,
                      solver->conjugate);
    }
    *reached = first > 0.0 ? sqrt(fabs(current) / first) : 0.0;
    return TW_OK;
}

/* Loose while the quadratic model is poor, and never tighter than finishing needs. */
static double choose_forcing(const newton_cg *solver)
{
    const tw_stepper *stepper = &solver->stepper;
    const bool quadratic = tw_loss_is(stepper->risk->loss, TW_LOSS_QUADRATIC);
    if (solver->passes == 0)
        return quadratic ? 1e-3 : 0.3;

    const double error = solver->reached * stepper->change;
    const double enough = 0.2 * tw_wanted_accuracy(stepper->risk) / error;

    /* The second term is Eisenstat and Walker's: no tighter than the last step's gain deserves. */
    const double useful = quadratic ? 0.0
                                    : fmax(sqrt(stepper->decrement / solver->first_decrement),
                                           0.9 * stepper->shrinkage * stepper->shrinkage);
    return fmin(fmax(fmax(useful, enough), 1e-3), 0.3);
}

static tw_status choose_direction(newton_cg *solver, tw_run *run, tw_error *err)
{
    if (!tw_stepper_is_sound(run))
        return TW_OK;

    TW_CHECK(maintain_preconditioner(solver, run, err));
    TW_CHECK(solve(solver, run, choose_forcing(solver), &solver->reached, err));
    tw_stepper_measure(&solver->stepper, run);
    solver->first_decrement = fmax(solver->first_decrement, solver->stepper.decrement);

    /* The residual understates the error, most in the flattest directions. */
    tw_stepper_judge(&solver->stepper, run, 3.0 * solver->reached, true);
    return TW_OK;
}

static tw_status start(tw_run *run, tw_error *err)
{
    const int64_t size = run->objective->size;
    newton_cg *solver = run->state = TW_NEW(&run->arena, newton_cg, 1);
    double *vectors = TW_NEW(&run->arena, double, 4 * size);

    TW_CHECK(tw_arena_check(&run->arena, err));
    *solver = (newton_cg){.residual = vectors,
                          .preconditioned = vectors + size,
                          .conjugate = vectors + 2 * size,
                          .product = vectors + 3 * size};
    TW_CHECK(tw_stepper_init(&solver->stepper, run,
                             tw_partial_preconditioner(tw_risk_of(run->objective)), err));
    TW_CHECK(tw_stepper_begin(&solver->stepper, run, err));
    return choose_direction(solver, run, err);
}

static tw_status step(tw_run *run, tw_error *err)
{
    newton_cg *solver = run->state;

    TW_CHECK(tw_stepper_move(&solver->stepper, run, true, err));
    return choose_direction(solver, run, err);
}

const tw_solver tw_newton_cg_solver = {.name = "newton-cg", .start = start, .step = step};
