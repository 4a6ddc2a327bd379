#include "solver/verdict.h"

#include <math.h>

#include "base/threads.h"
#include "base/vector.h"
#include "objective/function.h"
#include "solver/curvature.h"
#include "solver/eigen.h"
#include "solver/general.h"

static const double VALUE_NOISE = 1e-12;

enum { MOST_REOPENINGS = 20, TELLING_STEPS = 15, CHECKED_ONE_BY_ONE = 200 };

typedef struct inspection {
    tw_run *run;
    double *direction, *point, *gradient;
    double steepness; /* the largest curvature, whose rounding leaks into every direction */
} inspection;

/* The value at `distance` along the direction; NaN outside the bounds. */
static tw_status value_at(const inspection *look, double distance, double *value, tw_error *err)
{
    tw_objective *objective = look->run->objective;

    *value = NAN;
    tw_add_scaled(objective->size, look->run->parameters, distance, look->direction, look->point);
    for (int64_t j = 0; j < objective->size; j++)
        if (look->point[j] < tw_element_or(objective->penalty.lower, j, -INFINITY) ||
            look->point[j] > tw_element_or(objective->penalty.upper, j, INFINITY))
            return TW_OK;
    TW_CHECK(tw_progress(look->run->options, "checking", NAN, err));
    return tw_objective_evaluate(objective, look->point, value, look->gradient, err);
}

/*
 * How far the gradient's slope lies outside the two one-sided differences, along a direction in
 * some of the parameters, in units of what curvature, a kink or rounding could explain.
 */
static tw_status slope_error(const inspection *look, tw_range some, double *error, double *seen,
                             tw_error *err)
{
    const tw_run *run = look->run;
    const double reach = 1e-6;
    double above = 0.0, below = 0.0;

    tw_zero(run->objective->size, look->direction);
    for (int64_t j = some.begin; j < some.end; j++) /* uneven, so that errors do not cancel */
        look->direction[j] =
            (fabs(run->parameters[j]) + 0.1) * (1.0 + 0.5 * sin((double)(j - some.begin)));
    TW_CHECK(value_at(look, reach, &above, err));
    TW_CHECK(value_at(look, -reach, &below, err));

    const double claimed = tw_dot(run->objective->size, run->gradient, look->direction);
    const double rising = (above - run->value) / reach, falling = (run->value - below) / reach;
    const double slope = 0.5 * (rising + falling);
    const double doubt =
        fabs(rising - falling) + 1e-3 * fabs(slope) + VALUE_NOISE * fabs(run->value) / reach;
    *error = fabs(claimed - slope) > doubt ? fabs(claimed - slope) : 0.0;
    *seen = slope / look->direction[some.begin];
    return TW_OK;
}

/* Splits the suspects into groups and keeps the worst, until one is left. */
static tw_status check_gradient(const inspection *look, bool *wrong, tw_error *err)
{
    tw_run *run = look->run;
    tw_range suspects = {0, run->objective->size};
    double slope = 0.0;

    do {
        const tw_range all = suspects;
        const int groups = (int)tw_min(all.end - all.begin, CHECKED_ONE_BY_ONE);
        double worst = 0.0, error = 0.0, seen = 0.0;
        for (int group = 0; group < groups; group++) {
            const tw_range share = tw_share(all.end - all.begin, 1, group, groups);
            const tw_range some = {all.begin + share.begin, all.begin + share.end};
            TW_CHECK(slope_error(look, some, &error, &seen, err));
            if (error > worst) {
                worst = error;
                slope = seen;
                suspects = some;
            }
        }
        *wrong = worst > 0.0;
    } while (*wrong && suspects.end - suspects.begin > 1);

    if (*wrong) {
        tw_run_stop(run, TW_MAX_ITER, "the gradient is wrong");
        tw_notes_add(run->notes, "wrong_gradient",
                     "component %lld of the gradient (counting from 0) is %.6g, but differences of "
                     "the function give %.6g",
                     (long long)suspects.begin, run->gradient[suspects.begin], slope);
    }
    return TW_OK;
}

/* In order of precedence. */
typedef enum shape { FLAT, RISES, LEVELS_OFF, FALLS } shape;

/*
 * Whether the function rises along one side of the direction, or falls below its tangent. Probes
 * start past the level point that the curvature predicts, and widen until they outweigh rounding.
 * After FALLS, `point` is the probe that fell.
 */
static tw_status shape_of_side(const inspection *look, double side, double curvature, shape *found,
                               tw_error *err)
{
    const tw_run *run = look->run;
    const double slope = side * tw_dot(run->objective->size, run->gradient, look->direction);
    const double noise = VALUE_NOISE * fabs(run->value);
    double distance = fmin(fmax(curvature > 0.0 ? 8.0 * fabs(slope) / curvature : 0.0, 1e-6), 0.1);

    for (*found = FLAT; *found == FLAT && distance < 2.0; distance *= 10.0) {
        const double leak = 1e-15 * look->steepness * distance * distance;
        double value = 0.0;
        TW_CHECK(value_at(look, side * distance, &value, err));
        if (value < run->value + 1.001 * fmin(distance * slope, 0.0) - noise - leak)
            *found = FALLS;
        else if (!(value <= run->value + noise))
            *found = RISES; /* or ends, at a bound or the edge of its domain */
    }
    return TW_OK;
}

static tw_status shape_along(const inspection *look, double curvature, shape *found, tw_error *err)
{
    const tw_run *run = look->run;
    const double downhill =
        tw_dot(run->objective->size, run->gradient, look->direction) > 0.0 ? -1.0 : 1.0;
    shape behind = FLAT;

    TW_CHECK(shape_of_side(look, downhill, curvature, found, err));
    if (*found == FALLS)
        return TW_OK;
    TW_CHECK(shape_of_side(look, -downhill, curvature, &behind, err));
    double outwards = 0.0; /* how far the flat side, if there is just one, leads from the origin */
    for (int64_t j = 0; j < run->objective->size; j++)
        outwards += (*found == FLAT ? downhill : -downhill) * look->direction[j] *
                    run->parameters[j] / fmax(run->parameters[j] * run->parameters[j], 1.0);
    *found = behind == FALLS || behind == *found ? behind : outwards > 0.5 ? LEVELS_OFF : RISES;
    return TW_OK;
}

/* Eigenvectors of the Hessian, in units of each parameter's size, apart for those at a bound. */
static tw_status find_axes(const inspection *look, tw_eigen *eigen, double *unit, tw_error *err)
{
    tw_run *run = look->run;
    const int64_t size = eigen->size;

    TW_CHECK(tw_run_hessian(run, eigen->matrix, look->point, err));
    for (int64_t j = 0; j < size; j++)
        unit[j] = fmax(fabs(run->parameters[j]), 1.0);
    for (int64_t i = 0; i < size; i++) {
        const bool walled = tw_run_at_bound(run, i);
        for (int64_t j = 0; j < size; j++) {
            double *entry = &eigen->matrix[i * size + j];
            *entry = isfinite(*entry) ? *entry * unit[i] * unit[j] : 0.0;
            if (walled && run->gradient[i] != 0.0 && j != i)
                *entry = eigen->matrix[j * size + i] = 0.0;
        }
    }
    tw_eigen_solve(eigen, true);
    return TW_OK;
}

static tw_status check_curvature(inspection *look, shape *overall, tw_arena *arena, tw_error *err)
{
    const int64_t size = look->run->objective->size;
    double *unit = TW_NEW(arena, double, size);
    tw_eigen eigen;

    TW_CHECK(tw_eigen_init(&eigen, size, arena, err));
    TW_CHECK(find_axes(look, &eigen, unit, err));
    look->steepness = fabs(eigen.values[size - 1]);
    *overall = FLAT;
    for (int64_t i = 0; i < size && *overall != FALLS; i++) {
        shape found = FLAT;
        for (int64_t j = 0; j < size; j++)
            look->direction[j] = eigen.matrix[i * size + j] * unit[j];
        TW_CHECK(shape_along(look, eigen.values[i], &found, err));
        if (found > *overall)
            *overall = found;
    }
    return TW_OK;
}

static void reopen(tw_run *run, const tw_solver *successor)
{
    run->finished = run->stalled = false;
    run->reason[0] = '\0';
    run->radius = 0.0;
    run->successor = successor;
}

static tw_status judge_convergence(tw_verdict *verdict, inspection *look, tw_arena *arena,
                                   tw_error *err)
{
    tw_run *run = look->run;
    const int64_t size = run->objective->size;
    shape found = RISES;
    bool wrong = false;

    TW_CHECK(check_curvature(look, &found, arena, err));
    if (found == LEVELS_OFF && verdict->outward_steps >= TELLING_STEPS && verdict->solver)
        tw_run_escape(run);
    if (found == RISES || found == LEVELS_OFF)
        return TW_OK;

    const double *lower = TW_COPY(arena, double, look->point, size);
    TW_CHECK(tw_arena_check(arena, err));
    if (verdict->doubts_gradient)
        TW_CHECK(check_gradient(look, &wrong, err));
    run->gap = NAN;
    if (wrong)
        return TW_OK;
    if (found == FLAT) {
        tw_run_stop(run, TW_MAX_ITER, "the function is flat here");
        tw_notes_add(run->notes, "flat",
                     "the function is flat all round this point, which shows no minimum: start "
                     "elsewhere, or set bounds if it only levels off");
    } else if (verdict->solver && verdict->reopened++ < MOST_REOPENINGS &&
               run->iteration < run->limit) {
        tw_copy(size, lower, run->parameters);
        reopen(run, verdict->solver);
    } else {
        tw_run_stop(run, TW_MAX_ITER, "a saddle or maximum");
        tw_notes_add(run->notes, "saddle",
                     "the gradient vanishes here, but this is a saddle or a maximum: the function "
                     "is lower nearby; start elsewhere or use --method auto");
    }
    return TW_OK;
}

static tw_status judge_stall(tw_verdict *verdict, const inspection *look, tw_error *err)
{
    tw_run *run = look->run;
    bool wrong = false;

    if (verdict->doubts_gradient && !verdict->bundled)
        TW_CHECK(check_gradient(look, &wrong, err));
    if (wrong)
        return TW_OK;
    if (verdict->solver && !verdict->bundled && run->objective->size <= TW_FEW_VARIABLES &&
        run->iteration < run->limit) {
        verdict->bundled = true;
        reopen(run, &tw_bundle_solver);
    } else {
        tw_notes_add(run->notes, "stalled",
                     "no step lowers the objective, yet the gradient norm is %.3g: it may jump, be "
                     "noisy or be undefined nearby; bounds can keep it away from such places",
                     run->grad_norm);
    }
    return TW_OK;
}

/* A function that levels off far away draws the iterates steadily outwards. */
static void follow(tw_verdict *verdict, const tw_run *run)
{
    const double distance = sqrt(tw_dot(run->objective->size, run->parameters, run->parameters));

    if (distance > 1.0001 * verdict->distance)
        verdict->outward_steps++;
    else if (distance < 0.99 * verdict->distance)
        verdict->outward_steps = 0;
    verdict->distance = distance;
}

static tw_status observe(void *context, tw_run *run, tw_error *err)
{
    tw_verdict *verdict = context;
    const int64_t size = run->objective->size;

    if (verdict->solver && !verdict->bundled)
        TW_CHECK(tw_jam_check(&verdict->jam, run, err));
    const bool claims_minimum = run->outcome == TW_CONVERGED && verdict->doubts_curvature &&
                                !verdict->bundled && size <= TW_FEW_VARIABLES;

    if (size <= TW_FEW_VARIABLES && verdict->solver)
        follow(verdict, run);
    if (!run->finished || !(run->stalled || claims_minimum))
        return TW_OK;

    tw_status status = TW_OK;
    tw_arena arena = {0};
    inspection look = {.run = run,
                       .direction = TW_NEW(&arena, double, size),
                       .point = TW_NEW(&arena, double, size),
                       .gradient = TW_NEW(&arena, double, size)};
    TW_TRY(tw_arena_check(&arena, err));
    TW_TRY(run->stalled ? judge_stall(verdict, &look, err)
                        : judge_convergence(verdict, &look, &arena, err));
done:
    tw_arena_free(&arena);
    return status;
}

tw_observer tw_verdict_observer(tw_verdict *verdict)
{
    return (tw_observer){observe, verdict};
}
