/*
 * Mehrotra's predictor-corrector method. The first ramps are the rows. Then come one for each L1
 * term, and one for each bound, so steep that crossing the bound can never pay.
 */
#include "solver/interior.h"

#include <math.h>

#include "base/quantile.h"
#include "base/vector.h"
#include "matrix/triangle.h"
#include "solver/general.h"
#include "solver/ramps.h"

enum { MOST_ITERATIONS = 200, RAMP_ARRAYS = 15 };

static const double BOUNDARY_SHARE = 0.9995;

/* A ramp on one parameter, with r = size * (parameter - knot). */
typedef struct pin {
    int64_t column;
    double knot, size;
} pin;

typedef struct interior {
    const tw_kinked_problem *problem;
    const tw_penalty *penalty;
    int64_t rows, width;
    double *parameters, *direction, *linear;
    tw_ramps ramps;
    pin *pins;
    int64_t pin_count;
    tw_pass pass;
    tw_gram gram;
    tw_triangle triangle;
    bool careful;
} interior;

static tw_status allocate(interior *solver, tw_arena *arena, tw_error *err)
{
    const tw_matrix *x = &solver->problem->examples->x;
    const tw_penalty *penalty = solver->penalty;
    const int64_t most_pins = solver->width * (!!penalty->l1 + !!penalty->lower + !!penalty->upper);
    tw_ramps *ramps = &solver->ramps;
    double **const arrays[RAMP_ARRAYS] = {
        &ramps->weight,     &ramps->r,          &ramps->t,          &ramps->rest,
        &ramps->above,      &ramps->below,      &ramps->give,       &ramps->pull,
        &ramps->r_step,     &ramps->t_step,     &ramps->above_step, &ramps->below_step,
        &ramps->above_goal, &ramps->below_goal, &ramps->out};

    ramps->count = tw_round_up(solver->rows + most_pins, TW_MAX_LANES);
    double *storage = TW_NEW(arena, double, RAMP_ARRAYS * ramps->count);
    for (int i = 0; storage && i < RAMP_ARRAYS; i++)
        *arrays[i] = storage + i * ramps->count;
    solver->pins = TW_NEW(arena, pin, most_pins);
    solver->direction = TW_NEW(arena, double, solver->width);
    solver->linear = TW_NEW(arena, double, solver->width);
    TW_CHECK(tw_pass_init(&solver->pass, x, 1, arena, err));
    TW_CHECK(tw_gram_init(&solver->gram, x, solver->problem->risk->options, arena, err));
    return tw_triangle_init(&solver->triangle, solver->width, arena, err);
}

static tw_kink kink_of(const interior *solver, int64_t row)
{
    const tw_loss *loss = solver->problem->risk->loss;
    return loss->type->kink(loss, solver->problem->examples->y[row]);
}

static void add_rows(interior *solver)
{
    const tw_kinked_problem *problem = solver->problem;
    const tw_examples *examples = problem->examples;
    const tw_ramps *ramps = &solver->ramps;

    tw_pass_scores(&solver->pass, solver->parameters, ramps->r);
    for (int64_t i = 0; i < solver->rows; i++) {
        const tw_kink kink = kink_of(solver, i);
        const double share = tw_element_or(examples->weight, i, 1.0) / problem->weight_sum;
        ramps->weight[i] = share * (kink.most - kink.least);
        ramps->r[i] =
            share > 0.0 ? ramps->r[i] + tw_element_or(examples->offset, i, 0.0) - kink.knot : 0.0;
        ramps->out[i] = share * kink.least;
    }
    tw_pass_sums(&solver->pass, ramps->out, false, solver->linear);
    if (problem->linear)
        tw_add_scaled(solver->width, solver->linear, 1.0, problem->linear, solver->linear);
}

/* Adds a function of one parameter whose slope goes from `least` to `most` at `knot`. */
static void add_pin(interior *solver, int64_t column, double knot, double least, double most)
{
    const double size = solver->problem->column_size[column];
    const int64_t at = solver->rows + solver->pin_count;

    solver->pins[solver->pin_count++] = (pin){column, knot, size};
    solver->ramps.weight[at] = (most - least) / size;
    solver->ramps.r[at] = size * (solver->parameters[column] - knot);
    solver->linear[column] += least;
}

static void add_pins(interior *solver)
{
    const tw_penalty *penalty = solver->penalty;
    const tw_kink kink = kink_of(solver, 0);

    for (int64_t j = 0; !tw_penalty_is_smooth(penalty) && j < solver->width; j++) {
        const double l2 = tw_element_or(penalty->l2, j, 0.0);
        const double lower = tw_element_or(penalty->lower, j, -INFINITY);
        const double upper = tw_element_or(penalty->upper, j, INFINITY);

        /* No pull on a parameter exceeds the steepest slope times its column's size. */
        const double unbeatable = 2.0 * (kink.most - kink.least) * solver->problem->column_size[j];
        const double l1 = fmin(tw_element_or(penalty->l1, j, 0.0), unbeatable);
        if (l1 > 0.0)
            add_pin(solver, j, 0.0, -l1, l1);
        if (isfinite(lower))
            add_pin(solver, j, lower, -(unbeatable + l1 + l2 * fabs(lower)), 0.0);
        if (isfinite(upper))
            add_pin(solver, j, upper, 0.0, unbeatable + l1 + l2 * fabs(upper));
    }
}

/* The median distance of a row from its kink, since outliers would swamp the mean. */
static tw_status typical_distance(const interior *solver, double *distance, tw_error *err)
{
    const tw_ramps *ramps = &solver->ramps;

    for (int64_t i = 0; i < ramps->count; i++)
        ramps->out[i] = fabs(ramps->r[i]);
    const double mean =
        tw_dot(ramps->count, ramps->weight, ramps->out) / tw_sum(ramps->count, ramps->weight);
    TW_CHECK(tw_quantile(ramps->out, ramps->weight, solver->rows, 0.5, distance, err));
    *distance = mean > 0.0 ? fmax(*distance, 0.01 * mean) : 1.0;

    /* A constant model puts a whole class on its margin, which says nothing of where rows will end.
     */
    if (solver->problem->risk->loss->type->link == TW_LINK_MARGIN && !solver->problem->linear)
        *distance = fmax(*distance, 1.0);
    return TW_OK;
}

static tw_status factor(interior *solver, bool first, tw_error *err)
{
    const double *weights = solver->ramps.out;
    tw_triangle *triangle = &solver->triangle;
    double *ridge = solver->direction;

    TW_PICK(tw_ramp_work)->linearise(&solver->ramps);
    for (int64_t j = 0; j < solver->width; j++)
        ridge[j] = tw_element_or(solver->penalty->l2, j, 0.0);
    for (int64_t p = 0; p < solver->pin_count; p++) {
        const pin *at = &solver->pins[p];
        ridge[at->column] += weights[solver->rows + p] * at->size * at->size;
    }
    TW_CHECK(tw_gram_compute(&solver->gram, weights, (tw_sample){0}, triangle->r, err));
    for (int64_t j = 0; j < solver->width; j++)
        triangle->r[j * (solver->width + 1)] += ridge[j];
    tw_triangle_factor(triangle, solver->penalty->held, 1e-15);

    /* The first weights are alike, so digits that are lost then are lost to the columns. */
    const tw_examples *examples = solver->problem->examples;
    const bool sound = triangle->dependent == 0 && tw_triangle_is_sound(triangle);
    solver->careful |= first && !sound && examples == &solver->problem->risk->examples &&
                       tw_qr_is_affordable(&examples->x);
    if (sound || !solver->careful)
        return TW_OK;
    return tw_triangle_from_rows(triangle,
                                 &(tw_qr_job){.x = &examples->x,
                                              .weights = weights,
                                              .ridge = ridge,
                                              .held = solver->penalty->held,
                                              .tolerance = 1e-15,
                                              .options = solver->problem->risk->options},
                                 err);
}

/* Finds the Newton step towards the path's point at `barrier`, and how far it can be followed. */
static tw_reach find_step(interior *solver, double barrier, double trust, double share)
{
    const tw_ramps *ramps = &solver->ramps;
    double *direction = solver->direction;

    TW_PICK(tw_ramp_work)->aim(ramps, barrier, trust);
    tw_pass_sums(&solver->pass, ramps->out, false, direction);
    for (int64_t p = 0; p < solver->pin_count; p++)
        direction[solver->pins[p].column] += solver->pins[p].size * ramps->out[solver->rows + p];
    for (int64_t j = 0; j < solver->width; j++)
        direction[j] = -(direction[j] + solver->linear[j] +
                         tw_element_or(solver->penalty->l2, j, 0.0) * solver->parameters[j]);
    tw_triangle_solve(&solver->triangle, direction);

    tw_pass_scores(&solver->pass, direction, ramps->r_step);
    for (int64_t p = 0; p < solver->pin_count; p++)
        ramps->r_step[solver->rows + p] = solver->pins[p].size * direction[solver->pins[p].column];

    tw_reach reach = TW_PICK(tw_ramp_work)->follow(ramps);
    reach = (tw_reach){fmin(share * reach.slopes, 1.0), fmin(share * reach.parameters, 1.0)};
    if (solver->penalty->l2) /* it ties the parameters to the slopes */
        reach.slopes = reach.parameters = fmin(reach.slopes, reach.parameters);
    return reach;
}

/* What taking the whole step would add to the objective. */
static double cost_of_step(const interior *solver)
{
    const tw_ramps *ramps = &solver->ramps;
    double cost = 0.0;

    for (int64_t i = 0; i < ramps->count; i++)
        cost +=
            ramps->weight[i] * (fmax(ramps->r[i] + ramps->r_step[i], 0.0) - fmax(ramps->r[i], 0.0));
    for (int64_t j = 0; j < solver->width; j++)
        cost +=
            solver->direction[j] * (solver->linear[j] + tw_element_or(solver->penalty->l2, j, 0.0) *
                                                            solver->parameters[j]);
    return cost;
}

/*
 * One more step, aimed at the kinks themselves, and then exact zeros and bounds. The slopes take
 * only the share of it that is in `reach`, since cutting each one off would unbalance them.
 */
static void land(interior *solver, double distance, double reach, tw_kinked_result *result)
{
    const tw_ramps *ramps = &solver->ramps;

    /* Where the last system was nearly singular, its step may be mostly rounding. */
    const bool steps = result->converged && cost_of_step(solver) <= 1e-13 * distance;
    if (steps)
        tw_add_scaled(solver->width, solver->parameters, 1.0, solver->direction,
                      solver->parameters);
    for (int64_t p = 0; p < solver->pin_count; p++) {
        const int64_t at = solver->rows + p;
        if (fabs(ramps->r[at]) < distance * fmin(fmin(ramps->t[at], ramps->rest[at]), 1e-7))
            solver->parameters[solver->pins[p].column] = solver->pins[p].knot;
    }
    tw_project(solver->penalty, solver->width, solver->parameters);
    for (int64_t i = 0; i < solver->rows; i++) {
        const tw_kink kink = kink_of(solver, i);
        const double t =
            fmin(fmax(ramps->t[i] + (steps ? reach * ramps->t_step[i] : 0.0), 0.0), 1.0);
        result->slopes[i] = kink.least * (1.0 - t) + kink.most * t;
    }
}

static tw_status follow_path(interior *solver, tw_kinked_result *result, tw_error *err)
{
    const tw_ramp_kernels *work = TW_PICK(tw_ramp_work);
    const tw_ramps *ramps = &solver->ramps;
    const double accuracy = solver->problem->accuracy;
    const double products = 2.0 * tw_sum(ramps->count, ramps->weight);
    double distance = 0.0;
    double imbalance = 1.0; /* what is left of the first gradient */

    TW_CHECK(typical_distance(solver, &distance, err));
    work->centre(ramps, distance);
    double barrier = distance;
    tw_reach ideal = {0};
    for (int iteration = 0; iteration < MOST_ITERATIONS && barrier < 1e9 * distance; iteration++) {
        TW_CHECK(tw_progress(solver->problem->risk->options, "fitting", NAN, err));
        TW_CHECK(factor(solver, iteration == 0, err));
        result->iterations++;

        ideal = find_step(solver, 0.0, 0.0, 1.0);
        result->converged = barrier <= accuracy * distance && imbalance <= 1e3 * accuracy;
        if (result->converged)
            break;

        /* The barrier must not fall far ahead of the imbalance, or the iterates jam at the
         * boundary. */
        const double gain = work->advance(ramps, ideal, false) / products / barrier;
        const double trust = fmin(4.0 * ideal.slopes * ideal.parameters, 1.0);
        const double goal = fmax(fmin(gain * gain * gain, 1.0) * barrier,
                                 1e-3 * fmin(imbalance * distance, barrier));
        const tw_reach reach =
            find_step(solver, fmax(goal, 0.1 * accuracy * distance), trust, BOUNDARY_SHARE);
        barrier = work->advance(ramps, reach, true) / products;
        tw_add_scaled(solver->width, solver->parameters, reach.parameters, solver->direction,
                      solver->parameters);
        imbalance *= 1.0 - reach.slopes;
    }
    land(solver, distance, ideal.slopes, result);
    return TW_OK;
}

tw_status tw_interior_solve(const tw_kinked_problem *problem, tw_kinked_result *result,
                            tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    interior solver = {.problem = problem,
                       .penalty = &problem->risk->objective.penalty,
                       .rows = problem->examples->x.rows,
                       .width = problem->risk->width,
                       .parameters = result->parameters,
                       .careful = problem->careful};

    result->converged = false;
    TW_TRY(allocate(&solver, &arena, err));
    add_rows(&solver);
    add_pins(&solver);
    TW_TRY(follow_path(&solver, result, err));
done:
    tw_arena_free(&arena);
    return status;
}
