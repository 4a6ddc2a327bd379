/*
 * The model's minimum from the columns alone. Sweeps of coordinate descent choose the face, and
 * conjugate gradients cross it, where correlated columns would make the sweeps crawl.
 */
#include "base/vector.h"
#include "solver/cd/quadratic.h"

enum { MOST_PROJECTIONS = 4, BISECTIONS = 50, MOST_CRAWLS = 3 };

enum { FORCE, STEP, RESIDUAL, CONJUGATE, PRODUCT, MEAN };

/* The loose coordinates. Vectors over them are in the model's scratch. */
typedef struct face {
    tw_cd_quadratic *model;
    tw_cd_selection loose;
    tw_cd_result *result;
} face;

static tw_coordinate *member(const face *on, int64_t f)
{
    return &on->model->coordinates[on->loose.among[f]];
}

static void correlate(const tw_cd_quadratic *model, tw_cd_selection selection, double *products)
{
    tw_cd_correlate(model, selection, products);
    tw_cluster_add(tw_cd_cluster(model), products, selection.count, NULL);
}

/* Whether the first coordinate is the model's only intercept, and nothing holds it. */
static bool has_free_intercept(const tw_cd_quadratic *model)
{
    const tw_coordinate *c = model->coordinates;
    return model->count > 0 && model->risk->intercept && !model->coupling && c->parameter == 0 &&
           c->l1 + c->l2 == 0.0 && isinf(c->lower);
}

/* Sets each column's mean under the curvature, or 0 if there is no intercept to make up for it. */
static void measure_means(const tw_cd_quadratic *model)
{
    double *mean = model->vector[MEAN];

    tw_zero(model->count, mean);
    if (!has_free_intercept(model))
        return;
    tw_copy(model->risk->examples.x.rows, model->curvature, model->scores);
    correlate(model, (tw_cd_selection){NULL, model->count}, mean);
    tw_scale(model->count, 1.0 / model->coordinates[0].diagonal, mean);
    mean[0] = 0.0;
}

/*
 * Columns with a mean all pull against the intercept, which makes plain sweeps crawl. So it goes
 * first, and then moves with each of them. Its own share of the response is added at the end.
 */
static tw_sweep sweep_once(tw_cd_quadratic *model)
{
    const tw_column_kernels *kernels = TW_PICK(tw_column_kernel);
    const int64_t rows = model->risk->examples.x.rows;
    tw_coordinate *intercept = model->coordinates;
    double *coupled = model->response + model->risk->outputs * rows;
    double shift = 0.0;
    tw_sweep sweep = {0};

    for (int64_t a = 0; a < model->count; a++) {
        tw_coordinate *c = &model->coordinates[a];
        const int64_t at = c->output * rows;
        const double mean = model->vector[MEAN][a];
        const double shared = mean * intercept->diagonal;
        const double curvature = fmax(c->diagonal - mean * shared, 1e-6 * c->diagonal);
        double slope = c->start_slope + model->ridge[a] * (c->point - c->start) + shared * shift +
                       kernels->dot(c->column, NULL, model->response + at);
        if (model->coupling)
            slope -= kernels->dot(c->column, model->coupling + at, coupled);

        const double step = tw_coordinate_descend(c, slope, curvature, model->noise[a], &sweep);
        if (step == 0.0)
            continue;
        shift -= mean * step;
        kernels->add(c->column, step, model->curvature + at, model->response + at);
        if (model->coupling)
            kernels->add(c->column, step, model->coupling + at, coupled);
    }
    if (shift != 0.0) {
        intercept->point += shift;
        tw_add_scaled(rows, model->response, shift, model->curvature, model->response);
    }
    return sweep;
}

/* Folds the coupled term into the response, and lists the face and the forces on it. */
static void open_face(face *on)
{
    tw_cd_quadratic *model = on->model;
    const int64_t rows = model->risk->examples.x.rows;
    const int64_t size = model->risk->outputs * rows;
    double *force = model->vector[FORCE];

    for (int64_t at = 0; model->coupling && at < size; at += rows)
        TW_PICK(tw_column_kernel)
            ->add(&(tw_column){rows, NULL, model->response + size}, -1.0, model->coupling + at,
                  model->response + at);
    if (model->coupling)
        tw_zero(rows, model->response + size);

    on->loose = (tw_cd_selection){model->list, 0};
    for (int64_t a = 0; a < model->count; a++)
        if (tw_coordinate_is_loose(&model->coordinates[a]))
            model->list[on->loose.count++] = a;

    tw_copy(size, model->response, model->scores);
    correlate(model, on->loose, force);
    for (int64_t f = 0; f < on->loose.count; f++) {
        tw_coordinate *c = member(on, f);
        tw_coordinate_choose_piece(c, 0.0);
        force[f] = -(force[f] + c->start_slope + c->tilt +
                     model->ridge[model->list[f]] * (c->point - c->start));
    }
    on->result->visits += 1.0;
}

/* Returns vector' Hessian vector, and leaves the vector's response in the model's `scores`. */
static double curvature_along(const face *on, const double *vector)
{
    tw_cd_combine(on->model, on->loose, vector);
    double form = tw_cluster_sum(tw_cd_cluster(on->model), tw_cd_bend(on->model));
    for (int64_t f = 0; f < on->loose.count; f++)
        form += on->model->ridge[on->loose.among[f]] * vector[f] * vector[f];
    on->result->visits += 1.0;
    return form;
}

/*
 * Across ranks a sweep would take a reduction for each coordinate, and by rows a pass, so all move
 * at once instead: a proximal gradient step, on diagonals that are stiffened until they cover the
 * step's curvature.
 */
static tw_sweep step_together(tw_cd_quadratic *model, tw_cd_result *result)
{
    const int64_t size = model->risk->outputs * model->risk->examples.x.rows;
    const face all = {model, {model->list, model->count}, result};
    double *slope = model->vector[FORCE];
    double *step = model->vector[STEP];
    double *point = model->vector[RESIDUAL];
    tw_sweep sweep = {0};

    tw_copy(size, model->response, model->scores);
    correlate(model, (tw_cd_selection){NULL, model->count}, slope);
    double stiffness = 1.0;
    for (double excess = 2.0; excess > 1.0 && isfinite(excess); stiffness *= 1.2 * excess) {
        sweep = (tw_sweep){0};
        for (int64_t a = 0; a < model->count; a++) {
            tw_coordinate c = model->coordinates[a];
            const double own = c.start_slope + model->ridge[a] * (c.point - c.start) + slope[a];
            step[a] =
                tw_coordinate_descend(&c, own, stiffness * c.diagonal, model->noise[a], &sweep);
            point[a] = c.point;
            model->list[a] = a;
        }
        excess = curvature_along(&all, step) / sweep.movement;
        sweep.movement *= stiffness; /* as a sweep would have measured the same pulls */
    }
    for (int64_t a = 0; a < model->count; a++)
        model->coordinates[a].point = point[a];
    tw_add_scaled(size, model->response, 1.0, model->scores, model->response);
    return sweep;
}

/* The residual's squared length as the diagonal measures it; 0 if all of it is rounding. */
static double measure_residual(const face *on)
{
    const double *residual = on->model->vector[RESIDUAL];
    bool real = false;
    double squares = 0.0;

    for (int64_t f = 0; f < on->loose.count; f++) {
        squares += residual[f] * residual[f] / member(on, f)->diagonal;
        real |= fabs(residual[f]) > on->model->noise[on->loose.among[f]];
    }
    return real ? squares : 0.0;
}

/* About what it would cost to pull the step back into the pieces. */
static double overshoot(const face *on)
{
    double cost = 0.0;
    for (int64_t f = 0; f < on->loose.count; f++) {
        const tw_coordinate *c = member(on, f);
        const double reached = c->point + on->model->vector[STEP][f];
        const double excess = reached - tw_clamp(reached, c->low, c->high);
        cost += 0.5 * c->diagonal * excess * excess;
    }
    return cost;
}

/* Conjugate gradients, until the residual is within `goal` or the face has proved to be wrong. */
static tw_status solve_on_face(const face *on, double goal, double most_visits, tw_error *err)
{
    tw_cd_quadratic *model = on->model;
    const int64_t count = on->loose.count;
    double *step = model->vector[STEP];
    double *residual = model->vector[RESIDUAL];
    double *conjugate = model->vector[CONJUGATE];
    double *product = model->vector[PRODUCT];
    double gain = 0.0;
    double previous = INFINITY;

    tw_zero(count, step);
    tw_zero(count, conjugate);
    tw_copy(count, model->vector[FORCE], residual);
    while (on->result->visits < most_visits && overshoot(on) <= 0.5 * gain) {
        const double current = measure_residual(on);
        if (!(current > goal))
            break;
        for (int64_t f = 0; f < count; f++)
            conjugate[f] =
                residual[f] / member(on, f)->diagonal + current / previous * conjugate[f];

        const double length = current / curvature_along(on, conjugate);
        if (!(length > 0.0 && isfinite(length)))
            break;
        correlate(model, on->loose, product);
        for (int64_t f = 0; f < count; f++) {
            step[f] += length * conjugate[f];
            residual[f] -= length * (product[f] + model->ridge[model->list[f]] * conjugate[f]);
        }
        gain += 0.5 * length * current;
        previous = current;
        on->result->visits += 1.0;
        TW_CHECK(tw_progress(model->risk->options, "fitting", NAN, err));
    }
    return TW_OK;
}

/* What going past their kinks and walls adds to the model at `share` of the step, and its slope. */
static double toll(const face *on, double share, double *slope)
{
    const double *step = on->model->vector[STEP];
    double total = 0.0;

    *slope = 0.0;
    for (int64_t f = 0; f < on->loose.count; f++) {
        const tw_coordinate *c = member(on, f);
        const double reached = c->point + share * step[f];
        if (reached < c->lower || reached > c->upper)
            return *slope = INFINITY;
        if (reached < c->low || reached > c->high) {
            total += 2.0 * c->l1 * fabs(reached);
            *slope += 2.0 * c->l1 * fabs(step[f]);
        }
    }
    return total;
}

/* The best share of the step, with kinks passed through. `rate` is the gain's slope at 0. */
static double search_ray(const face *on, double rate, double *gain)
{
    double slope = 0.0;
    double low = toll(on, 1.0, &slope) == 0.0 ? 1.0 : 0.0;
    double high = 1.0;

    for (int halving = 0; halving < BISECTIONS && high - low > 1e-3 * high; halving++) {
        const double middle = 0.5 * (low + high);
        toll(on, middle, &slope);
        *(slope < rate * (1.0 - middle) ? &low : &high) = middle;
    }
    *gain = rate * low * (1.0 - 0.5 * low) - toll(on, low, &slope);
    return low;
}

/*
 * Takes the better of two moves. Clipping the step to the pieces lets many coordinates come to
 * rest at once. Keeping its direction suits a singular face, such as a factor's levels make.
 */
static void move_on_face(const face *on)
{
    tw_cd_quadratic *model = on->model;
    const int64_t count = on->loose.count;
    const double *force = model->vector[FORCE];
    const double *step = model->vector[STEP];
    double *move = model->vector[CONJUGATE];
    double ray_gain = 0.0;
    const double ray = search_ray(on, tw_dot(count, force, step), &ray_gain);
    bool clipped = false;

    for (int tries = 0; !clipped && tries < MOST_PROJECTIONS && ldexp(1.0, -tries) > ray; tries++) {
        const double share = ldexp(1.0, -tries);
        for (int64_t f = 0; f < count; f++) {
            const tw_coordinate *c = member(on, f);
            move[f] = tw_clamp(c->point + share * step[f], c->low, c->high) - c->point;
        }
        clipped = tw_dot(count, force, move) - 0.5 * curvature_along(on, move) > ray_gain;
    }
    if (!clipped) {
        for (int64_t f = 0; f < count; f++)
            move[f] = ray * step[f];
        curvature_along(on, move);
    }

    for (int64_t f = 0; f < count; f++) {
        tw_coordinate *c = member(on, f);
        c->point = tw_clamp(c->point + move[f], c->lower, c->upper);
    }
    tw_add_scaled(model->risk->outputs * model->risk->examples.x.rows, model->response, 1.0,
                  model->scores, model->response);
}

tw_status tw_cd_minimise_implicit(tw_cd_quadratic *model, double forcing, double most_visits,
                                  tw_cd_result *result, tw_error *err)
{
    const tw_risk *risk = model->risk;
    face on = {.model = model, .result = result};
    double first = 0.0;
    double previous = INFINITY;

    *result = (tw_cd_result){0};
    tw_zero((risk->outputs + (model->coupling != NULL)) * risk->examples.x.rows, model->response);
    measure_means(model);
    for (int crawls = 0;;) {
        const tw_sweep sweep = tw_cd_cluster(model) || model->by_rows ? step_together(model, result)
                                                                      : sweep_once(model);
        first = fmax(first, sweep.movement);
        const double goal = forcing * forcing * first;

        result->reached = first > 0.0 ? sqrt(sweep.movement / first) : 0.0;
        result->visits += 3.0;
        if (!(sweep.movement > goal) || result->visits >= most_visits)
            return TW_OK;
        TW_CHECK(tw_progress(risk->options, "fitting", NAN, err));

        crawls += sweep.movement > 0.25 * previous;
        previous = sweep.movement;
        if (crawls >= MOST_CRAWLS || (crawls > 0 && sweep.changes <= 2 + model->count / 50)) {
            open_face(&on);
            TW_CHECK(solve_on_face(&on, 0.25 * goal, most_visits, err));
            move_on_face(&on);
            previous = INFINITY;
            crawls = 0;
        }
    }
}
