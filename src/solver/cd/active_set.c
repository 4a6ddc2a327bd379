/*
 * The model's exact minimum, from its stored Hessian. Coordinate descent finds roughly which
 * coordinates are loose. Newton steps on that face then stop at the first kink or wall, and
 * coordinates that are pulled off theirs join it, while the Cholesky factor is kept up to date.
 */
#include "base/vector.h"
#include "solver/cd/quadratic.h"

enum { MOST_SWEEPS = 200, MOST_ROUNDS = 500 };

/* The error of a solve, from damping and rounding, times the least relative pivot. */
static const double SOLVE_ERROR = 1e-10;

enum { FORCE, STEP, ORIGIN, IN_FACTOR };

/* A sweep costs about as much as one change to the factor, so it must promise more. */
static void sweep_until_steady(tw_cd_quadratic *model)
{
    for (int sweeps = 0; sweeps < MOST_SWEEPS; sweeps++) {
        tw_sweep sweep = {0};
        for (int64_t a = 0; a < model->count; a++) {
            const double step =
                tw_coordinate_descend(&model->coordinates[a], model->slope[a],
                                      model->coordinates[a].diagonal, model->noise[a], &sweep);
            if (step == 0.0)
                continue;
            tw_add_scaled(model->count, model->slope, step, model->hessian + a * model->stride,
                          model->slope);
            model->slope[a] += model->ridge[a] * step;
        }
        if (sweep.changes < 2)
            return;
    }
}

static bool is_pulled_loose(const tw_cd_quadratic *model, int64_t a)
{
    const tw_coordinate *c = &model->coordinates[a];
    return !tw_coordinate_is_loose(c) &&
           fabs(tw_coordinate_pull(c, model->slope[a])) > model->noise[a];
}

/* Makes the factor that of the loose coordinates, and of those pulled loose if they `may_join`. */
static tw_status match_factor(tw_cd_quadratic *model, bool may_join, tw_error *err)
{
    tw_submatrix_factor *factor = &model->factor;
    double *in_factor = model->vector[IN_FACTOR];
    int64_t leaving = 0;
    int64_t joining = 0;

    for (int64_t f = 0; f < factor->count; f++)
        leaving += !tw_coordinate_is_loose(&model->coordinates[factor->member[f]]);
    if (leaving > 8 + factor->count / 16)
        factor->count = 0; /* factoring afresh is quicker */

    tw_zero(model->count, in_factor);
    for (int64_t f = factor->count - 1; f >= 0; f--) {
        if (tw_coordinate_is_loose(&model->coordinates[factor->member[f]]))
            in_factor[factor->member[f]] = 1.0;
        else
            tw_submatrix_remove(factor, f);
    }

    /* Newcomers go last, where those that turn back are the cheapest to remove. */
    for (int64_t a = 0; a < model->count; a++)
        if (in_factor[a] == 0.0 && tw_coordinate_is_loose(&model->coordinates[a]))
            model->list[joining++] = a;
    for (int64_t a = 0; may_join && a < model->count; a++)
        if (is_pulled_loose(model, a))
            model->list[joining++] = a;
    return tw_submatrix_append(factor,
                               (tw_ridged_matrix){model->hessian, model->stride, model->ridge},
                               model->list, joining, err);
}

/* The share of `step` that takes the coordinate to the end of its piece. */
static double room_for(const tw_coordinate *c, double step)
{
    return step == 0.0 ? INFINITY : ((step > 0.0 ? c->high : c->low) - c->point) / step;
}

/* Goes along the Newton step as far as the pieces allow. Returns whether that was all the way. */
static bool advance(tw_cd_quadratic *model)
{
    tw_submatrix_factor *factor = &model->factor;
    double *force = model->vector[FORCE];
    double *step = model->vector[STEP];
    const int64_t count = factor->count;
    double share = 1.0;

    for (int64_t f = 0; f < count; f++)
        step[f] = force[factor->member[f]];
    tw_submatrix_solve(factor, model->noise, step);
    for (int64_t f = 0; f < count; f++)
        share = fmin(share, room_for(&model->coordinates[factor->member[f]], step[f]));

    for (int64_t f = count - 1; f >= 0; f--) {
        tw_coordinate *c = &model->coordinates[factor->member[f]];
        force[factor->member[f]] *= 1.0 - share;
        if (room_for(c, step[f]) <= share) {
            c->point = step[f] > 0.0 ? c->high : c->low;
            tw_submatrix_remove(factor, f);
        } else {
            c->point = tw_clamp(c->point + share * step[f], c->low, c->high);
        }
    }
    return factor->count == count;
}

/* Finds the minimum on the factor's face, or on a part of it. Says whether anything moved. */
static tw_status descend_face(tw_cd_quadratic *model, bool *moved, tw_error *err)
{
    double *origin = model->vector[ORIGIN];
    double *step = model->vector[STEP];

    for (int64_t a = 0; a < model->count; a++) {
        tw_coordinate *c = &model->coordinates[a];
        tw_coordinate_choose_piece(c, tw_coordinate_pull(c, model->slope[a]));
        model->vector[FORCE][a] = -model->slope[a] - c->tilt;
        origin[a] = c->point;
    }
    while (!advance(model))
        TW_CHECK(tw_progress(model->risk->options, "fitting", NAN, err));

    *moved = false;
    for (int64_t a = 0; a < model->count; a++) {
        step[a] = model->coordinates[a].point - origin[a];
        *moved |= step[a] != 0.0;
    }
    for (int64_t a = 0; *moved && a < model->count; a++) {
        const tw_coordinate *c = &model->coordinates[a];
        if (tw_coordinate_is_loose(c))
            model->slope[a] = -c->tilt; /* what being at the face's minimum means */
        else
            model->slope[a] += tw_dot(model->count, model->hessian + a * model->stride, step) +
                               model->ridge[a] * step[a];
    }
    return TW_OK;
}

static double least_pivot(const tw_cd_quadratic *model)
{
    const tw_submatrix_factor *factor = &model->factor;
    double least = 1.0;

    for (int64_t f = 0; f < factor->count; f++) {
        const double root = factor->r[f * factor->capacity + f];
        least = fmin(least, root * root / model->coordinates[factor->member[f]].diagonal);
    }
    return least;
}

tw_status tw_cd_minimise_stored(tw_cd_quadratic *model, tw_cd_result *result, tw_error *err)
{
    /* Until the old face is at its new minimum, most pulls off a kink are false. */
    bool may_join = false;

    *result = (tw_cd_result){.reached = 1.0};
    for (int round = 0; round < MOST_ROUNDS; round++, may_join = true) {
        int64_t pulled = 0;
        for (int64_t a = 0; a < model->count; a++)
            pulled += is_pulled_loose(model, a);
        if (may_join && pulled == 0) {
            result->reached = SOLVE_ERROR / least_pivot(model);
            break;
        }

        const bool sweeps =
            (may_join || model->factor.count == 0) && pulled > 16 + model->factor.count / 8;
        bool moved = false;
        if (sweeps)
            sweep_until_steady(model);
        TW_CHECK(match_factor(model, may_join && !sweeps, err));
        TW_CHECK(descend_face(model, &moved, err));
        if (may_join && !sweeps && !moved)
            break; /* the pulls that are left are rounding */
    }
    return TW_OK;
}
