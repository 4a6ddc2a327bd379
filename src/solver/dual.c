/*
 * Dual coordinate ascent. Each row has a slope, the coefficients follow from the slopes, and a step
 * makes one row's slope agree with its score. A coefficient without a ridge, such as the intercept,
 * is tied instead to an anchor that follows it after each epoch: the method of multipliers.
 */
#include <math.h>

#include "base/vector.h"
#include "matrix/scatter.h"
#include "solver/accuracy.h"
#include "solver/certificate.h"
#include "solver/dual_rows.h"
#include "solver/general.h"
#include "solver/preconditioner.h"
#include "solver/risk_solvers.h"

/* A kink makes the objective's error as large as the coefficients', so it is checked too. */
static const double KINKED_GAP = 2e-7;

enum { EPOCHS_IN_A_STEP = 1000, SMOOTH_PATIENCE = 60, INTERIOR_ITERATIONS = 25 };

typedef struct dual {
    tw_risk *risk;
    tw_dual_rows rows;
    double *slopes, *scratch; /* for each row */

    /* For each slot, in the rows' scale. Without L1 or bounds, `values` is `sums` itself. */
    double *sums, *values, *anchors;
    double *threshold, *lower, *upper;

    int64_t
        *order; /* rows with weight; those after `active` are resting at the ends of their slopes */
    int64_t weighted, active;
    double unrest; /* the largest error of an active row in the last epoch */
    tw_random random;

    double first_value, first_intercept;
    double tolerance;
    double movement,
        shrinkage; /* of the coefficients in the last epoch; of that from epoch to epoch */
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

static tw_entries entries_of(const tw_dual_rows *rows)
{
    return (tw_entries){rows->value, rows->slot, TW_FLOAT64, TW_INT32};
}

/* Rows come in a random order, which the hardware cannot foresee, so `next` is fetched meanwhile.
 */
static double score_of(const dual *solver, int64_t row, int64_t next)
{
    enum { PIECE = 32, LINE = 8 };
    const tw_dual_rows *rows = &solver->rows;
    const int64_t length = rows->ends[row] - rows->starts[row];
    double score = tw_element_or(solver->risk->examples.offset, row, 0.0) -
                   tw_risk_share(solver->risk, row) * solver->slopes[row] * rows->solitary[row];

    for (int64_t at = 0; at < tw_max(length, rows->ends[next] - rows->starts[next]); at += PIECE) {
        for (int64_t ahead = rows->starts[next] + at;
             ahead < tw_min(rows->starts[next] + at + PIECE, rows->ends[next]); ahead += LINE) {
            __builtin_prefetch(rows->value + ahead);
            __builtin_prefetch(rows->slot + ahead);
        }
        const tw_range piece = {rows->starts[row] + at,
                                rows->starts[row] + tw_min(at + PIECE, length)};
        score += tw_gather(entries_of(rows), piece, solver->values);
    }
    return score;
}

static void subtract_row(const dual *solver, int64_t row, double multiple)
{
    const tw_dual_rows *rows = &solver->rows;
    const tw_range range = {rows->starts[row], rows->ends[row]};

    tw_scatter(entries_of(rows), range, -multiple, false, solver->sums);
    for (int64_t at = range.begin; solver->threshold && at < range.end; at++)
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

/* Returns the sum of the steps' squared lengths. */
static double sweep_rows(dual *solver)
{
    const tw_risk *risk = solver->risk;
    const tw_loss *loss = risk->loss;
    const double restful = solver->unrest;
    double moved = 0.0;

    solver->unrest = 0.0;
    tw_random_shuffle(&solver->random, solver->order, solver->active);
    for (int64_t turn = 0; turn < solver->active; turn++) {
        const int64_t i = solver->order[turn];
        const double share = tw_risk_share(risk, i);
        const double give = share * solver->rows.length[i];
        const double y = risk->examples.y[i];
        const double old = solver->slopes[i];
        const double score =
            score_of(solver, i, solver->order[tw_min(turn + 1, solver->active - 1)]);

        const double slope = loss->type->kink ? kinked_slope(loss->type->kink(loss, y), score, give,
                                                             old, restful, &solver->unrest)
                                              : smooth_slope(loss, y, score, give, old);
        if (isnan(slope) && loss->type->kink && isfinite(score)) {
            solver->order[turn--] = solver->order[--solver->active];
            solver->order[solver->active] = i;
        } else if (slope != old) {
            solver->slopes[i] = slope;
            subtract_row(solver, i, share * (slope - old));
            moved += share * give * (slope - old) * (slope - old);
        }
    }
    return moved;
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
    const double movement = sqrt(sweep_rows(solver) + move_anchors(solver));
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

    tw_zero(risk->width, run->parameters);
    for (int64_t i = 0; i < risk->examples.x.rows; i++) {
        const double pull = -solver->slopes[i] * tw_risk_share(risk, i);
        for (int64_t at = rows->ends[i]; at < rows->starts[i + 1]; at++)
            run->parameters[rows->slot[at]] = pull * rows->value[at];
    }
    for (int64_t slot = 0; slot < rows->slots; slot++)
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

    TW_CHECK(tw_run_evaluate(run, err));
    solver->first_value = run->value;
    solver->first_intercept = risk->intercept ? run->parameters[0] : 0.0;
    TW_CHECK(tw_dual_rows_init(&solver->rows, risk, run->value > 0.0 ? run->value : 1.0,
                               &run->arena, err));
    TW_CHECK(set_up_slots(solver, run, err));
    if (run->warm && run->options->path && tw_loss_is(risk->loss, TW_LOSS_SMOOTH))
        adopt_slopes(solver);
    return TW_OK;
}

static tw_status finish(tw_run *run, tw_error *err)
{
    const dual *solver = run->state;
    return tw_bound_gap(run, solver->slopes, err);
}

const tw_solver tw_dual_solver = {.name = "dual", .start = start, .step = step, .finish = finish};
