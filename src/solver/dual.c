/*
 * Dual coordinate ascent. Each row has a slope, the coefficients follow from the slopes, and a step
 * makes one row's slope agree with its score. A coefficient without a ridge, such as the intercept,
 * is tied instead to an anchor that follows it after each epoch: the method of multipliers.
 */
#include <math.h>

#include "base/vector.h"
#include "solver/accuracy.h"
#include "solver/certificate.h"
#include "solver/dual_rows.h"
#include "solver/general.h"
#include "solver/preconditioner.h"
#include "solver/risk_solvers.h"

/* A kink makes the objective's error as large as the coefficients', so it is checked too. */
static const double KINKED_GAP = 2e-7;

enum { EPOCHS_IN_A_STEP = 1000, SMOOTH_PATIENCE = 60, INTERIOR_ITERATIONS = 25 };

/* How many times the mean squared step marks a row as restless. */
enum { RESTLESS = 9 };

typedef struct dual {
    tw_risk *risk;
    tw_dual_rows rows;
    double *slopes, *scratch; /* for each row */

    /* For each slot, in the rows' scale. Without L1 or bounds, `values` is `sums` itself. */
    double *sums, *values, *anchors;
    double *threshold, *lower, *upper;

    /* The rows with weight. Those after `active` are resting at the ends of their slopes. */
    int64_t *order, *restless;
    int64_t weighted, active;
    double unrest; /* the largest error of an active row in the last epoch */
    tw_random random;

    double first_value, first_intercept;
    double tolerance;
    double movement;  /* of the coefficients in the last epoch */
    double shrinkage; /* of that, from epoch to epoch */
} dual;

static double constrain(const dual *solver, int64_t slot)
{
    const double sum = solver->sums[slot];
    const double excess = fabs(sum) - solver->threshold[slot];
    const double value = excess > 0.0 ? copysign(excess, sum) : 0.0;
    return value < solver->lower[slot]   ? solver->lower[slot]
           : value > solver->upper[slot] ? solver->upper[slot]
                                         : value;
}

static void subtract_row(const dual *solver, int64_t row, double multiple)
{
    const tw_dual_rows *rows = &solver->rows;

    tw_dual_rows_add(rows, row, -multiple, solver->sums);
    if (solver->threshold)
        for (int64_t at = rows->ranges[row].begin; at < rows->ranges[row].end; at++)
            solver->values[rows->slot[at]] = constrain(solver, rows->slot[at]);
}

/*
 * Solves z = score - give (slope(z) - old) by Newton's method within a bracket. Under a weak ridge
 * the bracket spans many powers of ten, so it is halved on a logarithmic scale.
 */
static double smooth_slope(const tw_loss *loss, double y, double score, double give, double old)
{
    enum { MOST_STEPS = 100 };
    const double straight = 0.1; /* over this, no loss's curvature changes by more than a tenth */
    tw_loss_derivatives at = loss->type->derivatives(loss, score, y);
    double misfit = give * (at.slope - old);
    double low = fmax(fmin(score, score - misfit), -1e300);
    double high = fmin(fmax(score, score - misfit), 1e300);
    double z = score, last_move = INFINITY;

    for (int step = 0; step < MOST_STEPS; step++) {
        const double stiffness = 1.0 + give * at.curvature, move = -misfit / stiffness;
        if (fabs(move) < straight && isfinite(stiffness))
            return at.slope + at.curvature * move;

        const bool promising = z + move > low && z + move < high && fabs(move) < 0.5 * last_move;
        last_move = fabs(move);
        z = promising ? z + move : sinh(0.5 * (asinh(low) + asinh(high)));
        at = loss->type->derivatives(loss, z, y);
        misfit = z - score + give * (at.slope - old);
        *(misfit > 0.0 ? &high : &low) = z;
    }
    return at.slope;
}

/* Returns NaN for a row that can rest: it is further from its kink than any row is in error. */
static double kinked_slope(tw_kink kink, double score, double give, double old, double restful,
                           double *unrest)
{
    const double error = score - kink.knot - kink.softness * old;

    if (error > 0.0 ? old == kink.most : old == kink.least)
        return fabs(error) > restful ? NAN : old;
    *unrest = fmax(*unrest, fabs(error));
    const double slope = error == 0.0 ? old : old + error / (give + kink.softness);
    return slope < kink.least ? kink.least : slope > kink.most ? kink.most : slope;
}

/*
 * Steps on the row whose turn it is, of `count` in `order`. Returns the step's squared length, or
 * -1 if the row can rest.
 */
static double visit(dual *solver, const int64_t *order, int64_t turn, int64_t count, double restful)
{
    const tw_dual_rows *rows = &solver->rows;
    const tw_risk *risk = solver->risk;
    const tw_loss *loss = risk->loss;
    const int64_t far = order[tw_min(turn + 3 * rows->lead, count - 1)];
    const int64_t near = order[tw_min(turn + rows->lead, count - 1)];

    tw_dual_rows_prefetch(rows, far);
    __builtin_prefetch(risk->examples.y + far);
    __builtin_prefetch(solver->slopes + far);

    const int64_t i = order[turn];
    const double share = tw_risk_share(risk, i), give = share * rows->length[i];
    const double y = risk->examples.y[i], old = solver->slopes[i];
    const double score = tw_element_or(risk->examples.offset, i, 0.0) -
                         share * old * rows->solitary[i] +
                         tw_dual_rows_dot(rows, i, near, solver->values);
    const double slope = loss->type->kink ? kinked_slope(loss->type->kink(loss, y), score, give,
                                                         old, restful, &solver->unrest)
                                          : smooth_slope(loss, y, score, give, old);
    if (isnan(slope) && loss->type->kink && isfinite(score))
        return -1.0;
    if (slope == old)
        return 0.0;
    solver->slopes[i] = slope;
    subtract_row(solver, i, share * (slope - old));
    return share * give * (slope - old) * (slope - old);
}

/* Leaves each turn's squared step in `scratch`, and returns their sum. */
static double sweep_rows(dual *solver)
{
    const double restful = solver->unrest;
    int64_t *order = solver->order, kept = 0;

    solver->unrest = 0.0;
    tw_random_shuffle(&solver->random, order, solver->active);
    for (int64_t turn = 0; turn < solver->active; turn++) {
        const double moved = visit(solver, order, turn, solver->active, restful);
        if (moved < 0.0)
            continue;
        const int64_t row = order[turn];
        order[turn] = order[kept];
        order[kept] = row;
        solver->scratch[kept++] = moved;
    }
    solver->active = kept;
    return tw_sum(kept, solver->scratch);
}

/*
 * Rows that nearly repeat each other settle slowly, and soon make most of the movement. So those
 * that moved far more than the `usual` are visited again, while they go on moving.
 */
static double revisit_restless(dual *solver, double usual)
{
    enum { MOST_ROUNDS = 8 };
    int64_t *restless = solver->restless, count = 0;
    double total = 0.0;

    for (int64_t turn = 0; turn < solver->active; turn++)
        if (solver->scratch[turn] > RESTLESS * usual && count < solver->active / RESTLESS)
            restless[count++] = solver->order[turn];
    for (int round = 0; round < MOST_ROUNDS; round++) {
        int64_t kept = 0;
        for (int64_t turn = 0; turn < count; turn++) {
            const double moved = visit(solver, restless, turn, count, INFINITY);
            total += moved;
            restless[kept] = restless[turn];
            kept += moved > 0.25 * usual;
        }
        count = kept;
    }
    return total;
}

static double move_anchors(dual *solver)
{
    const double *l2 = solver->risk->objective.penalty.l2;
    double moved = 0.0;

    for (int64_t slot = 0; slot < solver->rows.anchored; slot++) {
        if (tw_element_or(l2, solver->rows.column_of[slot], 0.0) > 0.0)
            continue;
        const double shift = solver->values[slot] - solver->anchors[slot];
        solver->anchors[slot] = solver->values[slot];
        solver->sums[slot] += shift;
        if (solver->threshold)
            solver->values[slot] = constrain(solver, slot);
        moved += shift * shift;
    }
    return moved;
}

static double size_of_solution(const dual *solver)
{
    const tw_risk *risk = solver->risk;
    double squares = tw_dot(solver->rows.slots, solver->values, solver->values);

    for (int64_t i = 0; i < risk->examples.x.rows; i++) {
        const double pull = solver->slopes[i] * tw_risk_share(risk, i);
        squares += pull * pull * solver->rows.solitary[i];
    }
    return sqrt(squares);
}

/* Runs an epoch, and says whether all the movement still to come is within the tolerance. */
static bool run_epoch(dual *solver, int64_t epoch)
{
    enum { WAKING_PERIOD = 50 };
    const bool all_rows = solver->active == solver->weighted;
    const double swept = sweep_rows(solver);
    const double revisited = revisit_restless(solver, swept / (double)solver->active);
    const double movement = sqrt(swept + revisited + move_anchors(solver));
    const double ratio = fmin(movement / solver->movement, 0.99);

    solver->shrinkage += (ratio - solver->shrinkage) * (solver->shrinkage < 0.8 ? 0.5 : 0.1);
    solver->movement = movement;
    const double to_come = movement * solver->shrinkage / (1.0 - solver->shrinkage);
    const bool settled = !(to_come > solver->tolerance * size_of_solution(solver));

    if (settled || epoch % WAKING_PERIOD == 0)
        solver->active = solver->weighted;
    return settled && all_rows;
}

static void read_coefficients(const dual *solver, tw_run *run)
{
    const tw_risk *risk = solver->risk;
    const tw_penalty *penalty = &risk->objective.penalty;
    const tw_dual_rows *rows = &solver->rows;

    if (rows->anchored < risk->width) {
        for (int64_t i = 0; i < risk->examples.x.rows; i++)
            solver->scratch[i] = -solver->slopes[i] * tw_risk_share(risk, i);
        tw_pass_sums(&risk->pass, solver->scratch, false, run->parameters);
        for (int64_t j = 0; j < risk->width; j++)
            run->parameters[j] /= penalty->l2[j];
    }
    for (int64_t slot = 0; slot < rows->anchored; slot++)
        run->parameters[rows->column_of[slot]] = rows->scale[slot] * solver->values[slot];
    tw_project(penalty, risk->width, run->parameters);
}

/* After how many epochs a method that does not mind bad conditioning would have been cheaper. */
static double patience(const tw_risk *risk)
{
    if (tw_loss_is(risk->loss, TW_LOSS_SMOOTH))
        return SMOOTH_PATIENCE;
    return INTERIOR_ITERATIONS *
           (3.0 + tw_preconditioner_passes(risk, TW_PRECONDITIONER_FULL, (tw_sample){0}));
}

/* Scores far from the optimum can be worse than none, most of all under an exponential. */
static tw_status hand_over(const dual *solver, tw_run *run, tw_error *err)
{
    const bool smooth = tw_loss_is(solver->risk->loss, TW_LOSS_SMOOTH);

    run->successor = smooth ? &tw_newton_cg_solver : &tw_interior_point_solver;
    run->warm = true;
    if (!smooth || run->value < solver->first_value)
        return TW_OK;
    tw_zero(solver->risk->width, run->parameters);
    run->parameters[0] = solver->first_intercept;
    run->gap = NAN;
    return tw_run_evaluate(run, err);
}

static tw_status step(tw_run *run, tw_error *err)
{
    dual *solver = run->state;
    const bool smooth = tw_loss_is(solver->risk->loss, TW_LOSS_SMOOTH);
    const double last =
        fmin(patience(solver->risk), (double)tw_min(run->limit, run->iteration + EPOCHS_IN_A_STEP));
    bool settled = run_epoch(solver, run->iteration + 1);

    for (; !settled && (double)run->iteration + 1.0 < last; run->iteration++) {
        TW_CHECK(tw_progress(run->options, "fitting", NAN, err));
        settled = run_epoch(solver, run->iteration + 2);
    }
    read_coefficients(solver, run);
    TW_CHECK(tw_run_evaluate(run, err));
    tw_certify(run, solver->slopes, solver->scratch);

    const bool certain = isfinite(run->value) && run->gap <= KINKED_GAP * fabs(run->value);
    const bool spent = solver->tolerance < 1e-13 || !isfinite(run->value);
    if (settled && (certain || (spent && !smooth)))
        tw_finish_stalled(run, 1e4 * fabs(run->value) + 1.0);
    else if (settled && !spent)
        solver->tolerance *= 0.2;
    else if (smooth || (double)run->iteration + 1.0 >= patience(solver->risk))
        return hand_over(solver, run, err);
    return TW_OK;
}

static tw_status set_up_slots(dual *solver, tw_run *run, tw_error *err)
{
    const tw_penalty *penalty = &run->objective->penalty;
    const tw_dual_rows *rows = &solver->rows;
    tw_arena *arena = &run->arena;

    solver->values = solver->sums = TW_NEW(arena, double, rows->slots);
    solver->anchors = TW_NEW(arena, double, rows->anchored);
    if (!tw_penalty_is_smooth(penalty)) {
        solver->values = TW_NEW(arena, double, rows->slots);
        solver->threshold = TW_NEW(arena, double, rows->slots);
        solver->lower = TW_NEW(arena, double, rows->slots);
        solver->upper = TW_NEW(arena, double, rows->slots);
    }
    TW_CHECK(tw_arena_check(arena, err));

    for (int64_t slot = 0; slot < rows->anchored; slot++) {
        const int64_t j = rows->column_of[slot];
        const double scale = rows->scale[slot];
        if (scale == 0.0)
            continue;
        if (tw_element_or(penalty->l2, j, 0.0) == 0.0)
            solver->sums[slot] = solver->anchors[slot] = run->parameters[j] / scale;
        if (solver->threshold) {
            solver->threshold[slot] = tw_element_or(penalty->l1, j, 0.0) * scale;
            solver->lower[slot] = tw_element_or(penalty->lower, j, -INFINITY) / scale;
            solver->upper[slot] = tw_element_or(penalty->upper, j, INFINITY) / scale;
            solver->values[slot] = constrain(solver, slot);
        }
    }
    return TW_OK;
}

/* The slopes at a good start give nearly the same coefficients back. */
static void adopt_slopes(dual *solver)
{
    const tw_risk *risk = solver->risk;

    for (int64_t turn = 0; turn < solver->weighted; turn++) {
        const int64_t i = solver->order[turn];
        solver->slopes[i] =
            risk->loss->type->derivatives(risk->loss, risk->scores[i], risk->examples.y[i]).slope;
        subtract_row(solver, i, tw_risk_share(risk, i) * solver->slopes[i]);
    }
}

/* Enough that one epoch can correct an intercept, however strong the others' ridge. */
static double least_reach(const tw_risk *risk, double value)
{
    if (!risk->loss->type->kink)
        return 20.0 / fmax(tw_risk_mean_curvature(risk), 0.01);
    return tw_loss_is(risk->loss, TW_LOSS_SMOOTH) ? 20.0 : value > 0.0 ? value : 1.0;
}

static bool is_flat(const tw_risk *risk, const double *parameters)
{
    for (int64_t j = risk->intercept; j < risk->width; j++)
        if (parameters[j] != 0.0)
            return false;
    return true;
}

/* The risk, and the curvatures, where all that scores is the intercept. It needs no pass. */
static double flat_value(const tw_risk *risk, double intercept)
{
    for (int64_t i = 0; i < risk->examples.x.rows; i++)
        risk->scores[i] = intercept + tw_element_or(risk->examples.offset, i, 0.0);
    return tw_risk_at_scores(risk, risk->scores, NULL, risk->curvatures);
}

static tw_status start(tw_run *run, tw_error *err)
{
    tw_risk *risk = tw_risk_of(run->objective);
    const int64_t rows = risk->examples.x.rows;
    dual *solver = run->state = TW_NEW(&run->arena, dual, 1);

    TW_CHECK(tw_arena_check(&run->arena, err));
    *solver = (dual){
        .risk = risk,
        .slopes = TW_NEW(&run->arena, double, rows),
        .scratch = TW_NEW(&run->arena, double, rows),
        .order = TW_NEW(&run->arena, int64_t, rows),
        .restless = TW_NEW(&run->arena, int64_t, rows / RESTLESS),
        .unrest = INFINITY,
        .random = {(uint64_t)run->options->seed},
        .tolerance = fmax(tw_wanted_accuracy(risk), 1e-9),
        .movement = INFINITY,
        .shrinkage = 0.9,
    };
    TW_CHECK(tw_arena_check(&run->arena, err));
    for (int64_t i = 0; i < rows; i++)
        if (tw_element_or(risk->examples.weight, i, 1.0) > 0.0)
            solver->order[solver->weighted++] = i;
    solver->active = solver->weighted;

    const bool flat = is_flat(risk, run->parameters);
    if (!flat)
        TW_CHECK(tw_run_evaluate(run, err));
    solver->first_intercept = risk->intercept ? run->parameters[0] : 0.0;
    solver->first_value = flat ? flat_value(risk, solver->first_intercept) : run->value;
    TW_CHECK(tw_dual_rows_init(&solver->rows, risk, least_reach(risk, solver->first_value),
                               &run->arena, err));
    TW_CHECK(set_up_slots(solver, run, err));
    if (run->warm && run->options->path && tw_loss_is(risk->loss, TW_LOSS_SMOOTH))
        adopt_slopes(solver);
    if (!flat)
        return TW_OK;

    /* No step uses the gradient, so a flat start is evaluated only if the run must end there. */
    if (run->iteration >= run->limit ||
        !isfinite(solver->first_value + tw_sum(rows, solver->rows.length)))
        return tw_run_evaluate(run, err);
    TW_CHECK(step(run, err));
    run->iteration++;
    return TW_OK;
}

static tw_status finish(tw_run *run, tw_error *err)
{
    const dual *solver = run->state;
    return tw_bound_gap(run, solver->slopes, err);
}

const tw_solver tw_dual_solver = {.name = "dual", .start = start, .step = step, .finish = finish};
