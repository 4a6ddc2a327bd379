#include "solver/curvature.h"

#include <math.h>

#include "base/random.h"
#include "base/vector.h"
#include "solver/general.h"

static const double ROUGHLY = 0.02;

enum { MOST_POWERS = 300, MOST_PROBES = 60 };

/* A point that is `reach` clear of the bounds, or as far from them as there is room for. */
static void step_inside(const tw_penalty *bounds, int64_t size, double reach, double *point)
{
    for (int64_t j = 0; j < size; j++) {
        const double lower = tw_element_or(bounds->lower, j, -INFINITY);
        const double upper = tw_element_or(bounds->upper, j, INFINITY);
        const double margin = fmin(reach, 0.5 * (upper - lower));
        point[j] = fmin(fmax(point[j], lower + margin), upper - margin);
    }
}

tw_status tw_largest_curvature(const tw_power_job *job, double *largest, tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    tw_random random = {0};
    const int64_t size = job->objective->size, room = size + TW_MAX_LANES;
    double *point = TW_NEW(&arena, double, room), *base = TW_NEW(&arena, double, room);
    double *moved = TW_NEW(&arena, double, room), *vector = TW_NEW(&arena, double, room);
    double value = 0.0;

    TW_TRY(tw_arena_check(&arena, err));
    if (job->point)
        tw_copy(size, job->point, point);
    step_inside(&job->bounds, size, job->reach, point);
    TW_TRY(tw_objective_evaluate(job->objective, point, &value, base, err));
    for (int64_t j = 0; j < size; j++)
        vector[j] = tw_random_uniform(&random) - 0.25;

    *largest = 0.0;
    double length = sqrt(tw_dot(size, vector, vector));
    for (int power = 0; power < MOST_POWERS && length > 0.0; power++) {
        TW_TRY(tw_progress(job->options, "fitting", NAN, err));
        tw_add_scaled(size, point, job->reach / length, vector, moved);
        tw_project(&job->bounds, size, moved);
        TW_TRY(tw_objective_evaluate(job->objective, moved, &value, vector, err));
        tw_add_scaled(size, vector, -1.0, base, vector);
        length = sqrt(tw_dot(size, vector, vector));

        const double earlier = *largest;
        *largest = fmax(earlier, length / job->reach);
        if (power > 1 && *largest <= (1.0 + job->tolerance) * earlier)
            break;
    }
done:
    tw_arena_free(&arena);
    return status;
}

tw_status tw_largest_gram_eigenvalue(const tw_risk *risk, double *largest, tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    tw_risk squares = {0};
    const tw_loss loss = {.type = tw_loss_find("squared"), .outputs = 1};
    const double *zeros = TW_NEW(&arena, double, risk->examples.x.rows);
    const tw_examples examples = {
        .x = *risk->features, .y = zeros, .weight = risk->examples.weight};

    TW_TRY(tw_arena_check(&arena, err));
    TW_TRY(tw_risk_init(
        &squares,
        &(tw_risk_request){.examples = &examples,
                           .loss = &loss,
                           .options = risk->options,
                           .intercept = risk->intercept,
                           .centre = risk->centre ? risk->centre + 1 : NULL,
                           .scale = risk->scale ? risk->scale + risk->intercept : NULL},
        err));
    TW_TRY(tw_largest_curvature(&(tw_power_job){.objective = &squares.objective,
                                                .options = risk->options,
                                                .reach = 1.0,
                                                .tolerance = ROUGHLY},
                                largest, err));
    *largest /= loss.type->most_curvature;
done:
    tw_risk_free(&squares);
    tw_arena_free(&arena);
    return status;
}

/* The longest rate, to a factor of 2, after whose step the value is lower and still falling. */
static tw_status longest_descent(tw_run *run, double *moved, double *gradient, double *rate,
                                 tw_error *err)
{
    const int64_t size = run->objective->size;
    double good = 0.0, bad = INFINITY, value = 0.0;
    double trial = 1.0 / sqrt(tw_dot(size, run->gradient, run->gradient));

    for (int probe = 0; probe < MOST_PROBES && bad > 2.0 * good; probe++) {
        TW_CHECK(tw_progress(run->options, "fitting", NAN, err));
        tw_add_scaled(size, run->parameters, -trial, run->gradient, moved);
        tw_project(&run->objective->penalty, size, moved);
        TW_CHECK(tw_objective_evaluate(run->objective, moved, &value, gradient, err));
        *(value < run->value && tw_dot(size, gradient, run->gradient) > 0.0 ? &good : &bad) = trial;
        trial = isinf(bad) ? 8.0 * good : good == 0.0 ? bad / 8.0 : sqrt(good * bad);
    }
    *rate =
        isinf(bad) || good == 0.0 ? 1.0 / sqrt(tw_dot(size, run->gradient, run->gradient)) : good;
    tw_add_scaled(size, run->parameters, -*rate, run->gradient, moved);
    return TW_OK;
}

tw_status tw_probe_curvature(tw_run *run, bool smooth, double *curvature, tw_error *err)
{
    const int64_t size = run->objective->size;
    const double slope = sqrt(tw_dot(size, run->gradient, run->gradient));
    double *moved = TW_NEW(&run->arena, double, 2 * size);
    double rate = 0.0, here = 0.0, there = 0.0;

    TW_CHECK(tw_arena_check(&run->arena, err));
    *curvature = NAN;
    if (!(slope > 0.0))
        return TW_OK;
    TW_CHECK(longest_descent(run, moved, moved + size, &rate, err));
    if (!smooth) {
        *curvature = 20.0 / rate; /* steps never shrink at a kink, so they must start short */
        return TW_OK;
    }
    tw_power_job job = {run->objective,          run->options,        run->parameters,
                        run->objective->penalty, 1e-3 * rate * slope, ROUGHLY};
    TW_CHECK(tw_largest_curvature(&job, &here, err));
    job.point = moved;
    TW_CHECK(tw_largest_curvature(&job, &there, err));
    *curvature = 2.0 * fmax(fmax(here, there), 0.5 / rate);
    return TW_OK;
}

/* Forward differences, or backward ones at an upper bound. */
static tw_status difference_gradients(tw_run *run, double *hessian, double *moved, tw_error *err)
{
    const int64_t size = run->objective->size;
    const tw_penalty *bounds = &run->objective->penalty;
    double value = 0.0;

    tw_copy(size, run->parameters, moved);
    for (int64_t j = 0; j < size; j++) {
        const double own = run->parameters[j], reach = 1e-6 * (fabs(own) + 1e-2);
        const double above = fmin(own + reach, tw_element_or(bounds->upper, j, INFINITY));
        const double below = fmax(own - reach, tw_element_or(bounds->lower, j, -INFINITY));
        double *row = hessian + j * size;
        moved[j] = above - own >= 0.5 * (own - below) ? above : below;
        TW_CHECK(tw_objective_evaluate(run->objective, moved, &value, row, err));
        tw_add_scaled(size, row, -1.0, run->gradient, row);
        tw_scale(size, moved[j] != own ? 1.0 / (moved[j] - own) : 0.0, row);
        moved[j] = own;
        for (int64_t k = 0; k < j; k++)
            row[k] = hessian[k * size + j] = 0.5 * (row[k] + hessian[k * size + j]);
    }
    return TW_OK;
}

tw_status tw_run_hessian(tw_run *run, double *hessian, double *scratch, tw_error *err)
{
    tw_objective *objective = run->objective;
    tw_risk *risk = tw_risk_of(objective);

    if (!risk && !objective->type->hessian)
        return difference_gradients(run, hessian, scratch, err);
    TW_CHECK(risk ? tw_risk_hessian(risk, (tw_sample){0}, hessian, err)
                  : objective->type->hessian(objective, run->parameters, hessian, err));
    for (int64_t j = 0; objective->penalty.l2 && j < objective->size; j++)
        hessian[j * objective->size + j] += objective->penalty.l2[j];
    return TW_OK;
}
