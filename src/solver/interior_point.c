/*
 * Exact fits of piecewise linear losses. Under L1 most columns of a wide matrix end at zero, so
 * each step solves for the columns in use and those that most want to join, and then checks them
 * all.
 */
#include <float.h>
#include <math.h>

#include "base/quantile.h"
#include "base/vector.h"
#include "matrix/subset.h"
#include "solver/accuracy.h"
#include "solver/certificate.h"
#include "solver/general.h"
#include "solver/preconditioner.h"
#include "solver/risk_solvers.h"
#include "solver/screening.h"

enum { MOST_COLUMNS_AT_ONCE = 200, LEAST_NEWCOMERS = 50, FORGETFUL_STEPS = 10 };

static const double NO_PULL = 1e-9;

typedef struct interior_point {
    tw_risk *risk;
    double *slopes, *scratch; /* for each row */
    double *sizes;
    double *urge;   /* how hard each column outside the working set is pulled, for its size */
    int64_t *place; /* in the working set, or -1 */
    int64_t steps;
} interior_point;

/* Returns the strongest urge. */
static double measure_urges(const interior_point *solver, const tw_run *run)
{
    double strongest = 0.0;

    for (int64_t j = 0; j < solver->risk->width; j++) {
        const double excess =
            tw_excess_slope(&run->objective->penalty, run->parameters, run->gradient, j);
        solver->urge[j] = solver->place[j] < 0 ? excess / solver->sizes[j] : 0.0;
        strongest = fmax(strongest, solver->urge[j]);
    }
    return strongest;
}

/* Columns at zero leave only in the early steps, so that the set cannot cycle. */
static tw_status choose_columns(interior_point *solver, const tw_run *run, int64_t *count,
                                tw_error *err)
{
    const int64_t width = solver->risk->width;
    const double *l1 = run->objective->penalty.l1;
    int64_t in_use = 0;
    double least_urge = 0.0;

    for (int64_t j = 0; j < width; j++)
        in_use += run->parameters[j] != 0.0;
    const double share = fmin((double)tw_max(in_use, LEAST_NEWCOMERS) / (double)width, 0.999);
    TW_CHECK(tw_quantile(solver->urge, NULL, width, 1.0 - share, &least_urge, err));

    *count = 0;
    for (int64_t j = 0, newcomers = 0; j < width; j++) {
        const bool near = fabs(run->gradient[j]) > 0.9 * l1[j];
        const bool stays = l1[j] == 0.0 || run->parameters[j] != 0.0 ||
                           (solver->place[j] >= 0 && (near || solver->steps > FORGETFUL_STEPS));
        const bool joins = solver->urge[j] > fmax(least_urge, NO_PULL) ||
                           (solver->urge[j] == least_urge && least_urge > NO_PULL &&
                            (double)newcomers++ < share * (double)width);
        solver->place[j] = stays || joins ? (*count)++ : -1;
    }
    return TW_OK;
}

static double *pick(const interior_point *solver, const double *all, int64_t count, tw_arena *arena)
{
    double *some = all ? TW_NEW(arena, double, count) : NULL;
    for (int64_t j = 0; some && j < solver->risk->width; j++)
        if (solver->place[j] >= 0)
            some[solver->place[j]] = all[j];
    return some;
}

static tw_status solve_columns(interior_point *solver, int64_t count, tw_kinked_result *result,
                               tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    const tw_risk *whole = solver->risk;
    const tw_penalty *penalty = &whole->objective.penalty;
    tw_examples examples = whole->examples;
    tw_risk part = {0};
    double *parameters = result->parameters;

    TW_TRY(tw_subset_columns(&whole->examples.x, solver->place, count, &arena, &examples.x, err));
    TW_TRY(tw_risk_init(&part,
                        &(tw_risk_request){.examples = &examples,
                                           .loss = whole->loss,
                                           .options = whole->options,
                                           .keeps_rows = true},
                        err));
    part.objective.penalty = (tw_penalty){.l1 = pick(solver, penalty->l1, count, &arena),
                                          .l2 = pick(solver, penalty->l2, count, &arena),
                                          .lower = pick(solver, penalty->lower, count, &arena),
                                          .upper = pick(solver, penalty->upper, count, &arena)};
    result->parameters = pick(solver, parameters, count, &arena);
    TW_TRY(tw_arena_check(&arena, err));

    TW_TRY(tw_solve_kinked(&part, result, err));
    for (int64_t j = 0; j < whole->width; j++)
        if (solver->place[j] >= 0)
            parameters[j] = result->parameters[solver->place[j]];
done:
    tw_risk_free(&part);
    tw_arena_free(&arena);
    return status;
}

static void finish(tw_run *run, const tw_kinked_result *result)
{
    if (result->converged)
        tw_run_finish(run, TW_CONVERGED);
    else
        tw_finish_stalled(run, run->value);
}

static tw_status step_on_some_columns(interior_point *solver, tw_run *run, tw_kinked_result *result,
                                      tw_error *err)
{
    int64_t count = 0;

    solver->steps++;
    TW_CHECK(choose_columns(solver, run, &count, err));
    if (count > TW_LARGEST_FACTOR) {
        run->successor = &tw_dual_solver;
        return TW_OK;
    }
    TW_CHECK(solve_columns(solver, count, result, err));
    TW_CHECK(tw_run_evaluate(run, err));
    tw_certify(run, solver->slopes, solver->scratch);
    if (measure_urges(solver, run) <= NO_PULL)
        finish(run, result);
    return TW_OK;
}

static tw_status step_on_all_columns(interior_point *solver, tw_run *run, tw_kinked_result *result,
                                     tw_error *err)
{
    const double start_value = run->value;
    const double *start = TW_COPY(&run->arena, double, run->parameters, solver->risk->width);

    TW_CHECK(tw_arena_check(&run->arena, err));
    TW_CHECK(tw_solve_kinked(solver->risk, result, err));
    TW_CHECK(tw_run_evaluate(run, err));

    /* A start that was optimal already, as a median is, has no rounding in it. */
    if (start_value <= run->value * (1.0 + 4.0 * DBL_EPSILON)) {
        tw_copy(solver->risk->width, start, run->parameters);
        TW_CHECK(tw_run_evaluate(run, err));
    }
    tw_certify(run, solver->slopes, solver->scratch);
    finish(run, result);
    return TW_OK;
}

static tw_status step(tw_run *run, tw_error *err)
{
    interior_point *solver = run->state;
    tw_kinked_result result = {.parameters = run->parameters, .slopes = solver->slopes};

    TW_CHECK(
        (solver->place ? step_on_some_columns : step_on_all_columns)(solver, run, &result, err));
    run->iteration += tw_max(result.iterations - 1, 0);
    return TW_OK;
}

static tw_status start(tw_run *run, tw_error *err)
{
    tw_risk *risk = tw_risk_of(run->objective);
    tw_arena *arena = &run->arena;
    interior_point *solver = run->state = TW_NEW(arena, interior_point, 1);

    TW_CHECK(tw_arena_check(arena, err));
    *solver = (interior_point){.risk = risk,
                               .slopes = TW_NEW(arena, double, risk->examples.x.rows),
                               .scratch = TW_NEW(arena, double, risk->examples.x.rows)};
    tw_project(&run->objective->penalty, risk->width, run->parameters);
    TW_CHECK(tw_run_evaluate(run, err));
    if (!run->objective->penalty.l1 || risk->width <= MOST_COLUMNS_AT_ONCE)
        return tw_arena_check(arena, err);

    solver->sizes = TW_NEW(arena, double, risk->width);
    solver->urge = TW_NEW(arena, double, risk->width);
    solver->place = TW_NEW(arena, int64_t, risk->width);
    TW_CHECK(tw_arena_check(arena, err));
    for (int64_t j = 0; j < risk->width; j++)
        solver->place[j] = -1;
    tw_column_sizes(risk, solver->sizes);
    measure_urges(solver, run);
    return TW_OK;
}

static tw_status bound_gap(tw_run *run, tw_error *err)
{
    const interior_point *solver = run->state;
    return tw_bound_gap(run, solver->slopes, err);
}

const tw_solver tw_interior_point_solver = {
    .name = "interior-point", .start = start, .step = step, .finish = bound_gap};
