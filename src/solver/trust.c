/*
 * A trust-region method, scaled as in More's Levenberg-Marquardt. The Hessian's eigenvalues give
 * the step for any radius at once. Taking their absolute values makes every step go downhill.
 */
#include <math.h>

#include "base/vector.h"
#include "solver/curvature.h"
#include "solver/eigen.h"
#include "solver/general.h"

static const double ACCURACY = 1e-10;
static const double VALUE_NOISE = 1e-13;
static const double LEAST_EIGENVALUE = 1e-15; /* as a share of the largest */

/* A scale remembers a steeper past, which stops a parameter from running off a plateau. */
static const double LONGEST_MEMORY = 1e4;

enum { MOST_TRIALS = 200 };

typedef struct trust {
    tw_box box;
    tw_eigen eigen; /* of the scaled Hessian of the parameters that may move */
    double *hessian;
    double *along; /* the scaled slope along each eigenvector */
    double *step, *origin, *origin_gradient;
    double *peak;  /* the largest size that each parameter has had */
    double change; /* the largest that the full step would make, relative to the parameter */
    bool singular;
} trust;

static double scale_of(const tw_run *run, int64_t j)
{
    return run->scale[j] > 0.0 ? run->scale[j] : 1.0;
}

static double scaled_length(const tw_run *run, const double *vector)
{
    double length = 0.0;
    for (int64_t j = 0; j < run->objective->size; j++)
        length = hypot(length, scale_of(run, j) * vector[j]);
    return length;
}

static bool stays(const trust *self, int64_t j)
{
    return self->box.lower[j] == self->box.upper[j];
}

/* Resolves the slope along the eigenvectors, and returns the fall that a full step promises. */
static double resolve(const trust *self, const tw_run *run, const double *slope, double *along)
{
    const int64_t size = self->eigen.size;
    double promise = 0.0;

    for (int64_t j = 0; j < size; j++)
        self->step[j] = stays(self, j) ? 0.0 : slope[j] / scale_of(run, j);
    for (int64_t i = 0; i < size; i++) {
        along[i] = tw_dot(size, self->eigen.matrix + i * size, self->step);
        promise += 0.5 * along[i] * along[i] / self->eigen.values[i];
    }
    return promise;
}

static void decompose(trust *self, tw_run *run)
{
    const int64_t size = self->eigen.size;
    double *values = self->eigen.values;

    for (int64_t i = 0; i < size; i++) {
        for (int64_t j = 0; j < size; j++) {
            const double entry = self->hessian[i * size + j] / scale_of(run, i) / scale_of(run, j);
            const bool usable = !stays(self, i) && !stays(self, j) && isfinite(entry);
            self->eigen.matrix[i * size + j] = usable ? entry : (double)(i == j);
        }
    }
    tw_eigen_solve(&self->eigen, true);

    const double least = fmax(LEAST_EIGENVALUE * fmax(-values[0], values[size - 1]), 1e-150);
    self->singular = false;
    for (int64_t i = 0; i < size; i++) {
        self->singular |= fabs(values[i]) < least;
        values[i] = fmax(fabs(values[i]), least);
    }
    run->gap = resolve(self, run, self->box.slope, self->along);
}

/* The shift of the eigenvalues that brings the step within the radius, by Hebden's iteration. */
static double damping_for(const trust *self, double radius)
{
    double damping = 0.0;

    for (int round = 0; round < 50; round++) {
        double squares = 0.0, bend = 0.0;
        for (int64_t i = 0; i < self->eigen.size; i++) {
            const double shifted = self->eigen.values[i] + damping, part = self->along[i] / shifted;
            squares += part * part;
            bend += part * part / shifted;
        }
        if (sqrt(squares) <= 1.1 * radius)
            break;
        const double more = (sqrt(squares) / radius - 1.0) * (squares / bend);
        damping += isnormal(more)
                       ? more
                       : sqrt(tw_dot(self->eigen.size, self->along, self->along)) / radius;
    }
    return damping;
}

static void solve(const trust *self, const tw_run *run, double damping)
{
    const int64_t size = self->eigen.size;

    tw_zero(size, self->step);
    for (int64_t i = 0; i < size; i++)
        tw_add_scaled(size, self->step, -self->along[i] / (self->eigen.values[i] + damping),
                      self->eigen.matrix + i * size, self->step);
    for (int64_t j = 0; j < size; j++)
        self->step[j] = stays(self, j) ? 0.0 : self->step[j] / scale_of(run, j);
}

/* Holds each parameter that the step would push through the wall it stands at. */
static bool hold_at_walls(const trust *self, const tw_run *run)
{
    bool any = false;

    for (int64_t j = 0; j < self->eigen.size; j++) {
        const double w = run->parameters[j];
        if ((self->step[j] < 0.0 && w <= self->box.lower[j]) ||
            (self->step[j] > 0.0 && w >= self->box.upper[j])) {
            self->box.lower[j] = self->box.upper[j] = w;
            any = true;
        }
    }
    return any;
}

static void update_scale(const trust *self, tw_run *run)
{
    for (int64_t j = 0; j < self->eigen.size; j++) {
        const double root = sqrt(fabs(self->hessian[j * self->eigen.size + j]));
        if (isnormal(root))
            run->scale[j] = fmin(fmax(run->scale[j], root), LONGEST_MEMORY * root);
        self->peak[j] = fmax(self->peak[j], fabs(run->parameters[j]));
    }
}

/* Builds the quadratic model at the iterate, and finishes if its step would change nothing. */
static tw_status survey(trust *self, tw_run *run, tw_error *err)
{
    const int64_t size = self->eigen.size;

    if (!isfinite(run->value + tw_sum(size, run->gradient)))
        return TW_OK;
    TW_CHECK(tw_run_hessian(run, self->hessian, self->step, err));
    update_scale(self, run);
    tw_box_update(&self->box, run);
    do {
        decompose(self, run);
        solve(self, run, 0.0);
    } while (hold_at_walls(self, run));

    /* A parameter bound for zero is measured by its past; more so where curvature has run out. */
    const double of_peak = self->singular ? 0.1 : 1e-6;
    self->change = 0.0;
    for (int64_t j = 0; j < size; j++)
        self->change = fmax(self->change, fabs(self->step[j]) / fmax(fabs(run->parameters[j]),
                                                                     of_peak * self->peak[j]));
    if (self->change <= (isnan(run->tolerance) ? ACCURACY : 0.0))
        tw_run_finish(run, TW_CONVERGED);
    return TW_OK;
}

static tw_status start(tw_run *run, tw_error *err)
{
    const int64_t size = run->objective->size;
    trust *self = run->state = TW_NEW(&run->arena, trust, 1);

    TW_CHECK(tw_arena_check(&run->arena, err));
    self->hessian = TW_NEW(&run->arena, double, (size * size));
    double **const vectors[] = {&self->along,           &self->step, &self->origin,
                                &self->origin_gradient, &self->peak, &run->scale};
    for (int i = 0; i < TW_COUNT(vectors); i++)
        if (!*vectors[i])
            *vectors[i] = TW_NEW(&run->arena, double, size);
    TW_CHECK(tw_eigen_init(&self->eigen, size, &run->arena, err));
    TW_CHECK(tw_box_init(&self->box, run, err));

    tw_project(&run->objective->penalty, size, run->parameters);
    TW_CHECK(tw_run_evaluate(run, err));
    TW_CHECK(survey(self, run, err));
    if (run->radius == 0.0)
        run->radius = scaled_length(run, run->parameters);
    if (run->radius == 0.0)
        run->radius = run->value != 0.0 ? sqrt(2.0 * fabs(run->value)) : 1.0;
    return TW_OK;
}

/* Moves from the origin as far as the box allows, and returns the fall that the model promises. */
static double move(const trust *self, tw_run *run, double damping)
{
    const int64_t size = self->eigen.size;
    double promise = 0.0;

    solve(self, run, damping);
    for (int64_t j = 0; j < size; j++) {
        run->parameters[j] =
            fmin(fmax(self->origin[j] + self->step[j], self->box.lower[j]), self->box.upper[j]);
        self->step[j] = (run->parameters[j] - self->origin[j]) * scale_of(run, j);
    }
    for (int64_t i = 0; i < size; i++) {
        const double part = tw_dot(size, self->eigen.matrix + i * size, self->step);
        promise -= part * (self->along[i] + 0.5 * self->eigen.values[i] * part);
    }
    return promise;
}

/* Near the minimum values differ by less than their rounding, but slopes still show progress. */
static bool slope_has_shrunk(const trust *self, const tw_run *run)
{
    const int64_t size = self->eigen.size;
    double *slope = self->origin_gradient; /* not needed again: only a first trial comes here */

    for (int64_t j = 0; j < size; j++)
        slope[j] = self->box.slope[j] + run->gradient[j] - slope[j];
    return resolve(self, run, slope, slope) < 0.9 * run->gap;
}

static bool changed_sign(const trust *self, const tw_run *run)
{
    for (int64_t j = 0; j < self->eigen.size; j++)
        if (self->origin[j] * run->parameters[j] < 0.0)
            return true;
    return false;
}

/*
 * The fall of the value as a share of the promised one; negative if the trial is of no use. Zero
 * is where formulas have their poles, so only a step that went as foreseen may cross it.
 */
static double agreement_of(const trust *self, const tw_run *run, double fall, double promise)
{
    const double share = fall / promise;

    if (fall == INFINITY)
        return 1.0;
    if (!(promise > 0.0) || !isfinite(fall + tw_sum(self->eigen.size, run->gradient)))
        return -1.0;
    return share < 0.75 && changed_sign(self, run) ? -1.0 : share;
}

static void stall(const trust *self, tw_run *run, double value)
{
    tw_copy(self->eigen.size, self->origin, run->parameters);
    solve(self, run, 0.0);
    tw_run_stall(run,
                 run->gap <= 1e-10 * fabs(value) || self->change <= 1e-7 ||
                     scaled_length(run, self->step) <= 1e-12 * scaled_length(run, run->parameters));
}

static tw_status step(tw_run *run, tw_error *err)
{
    trust *self = run->state;
    const int64_t size = self->eigen.size;
    const double value = run->value, noise = VALUE_NOISE * fabs(value);
    const bool in_noise = run->gap <= noise, close = in_noise || self->change <= 1e-5;

    tw_copy(size, run->parameters, self->origin);
    tw_copy(size, run->gradient, self->origin_gradient);
    for (int trial = 0; trial < (in_noise ? 1 : MOST_TRIALS); trial++) {
        const double promise = move(self, run, in_noise ? 0.0 : damping_for(self, run->radius));
        const double length = sqrt(tw_dot(size, self->step, self->step));
        if (!(length > 0.0) || (trial > 0 && promise > 0.0 && promise < 1e-3 * noise))
            break;
        TW_CHECK(tw_progress(run->options, "fitting", NAN, err));
        TW_CHECK(tw_run_evaluate(run, err));
        if (close && trial == 0 && run->value - value <= 1e-6 * fabs(value) &&
            slope_has_shrunk(self, run))
            return survey(self, run, err);

        const double agreement = agreement_of(self, run, value - run->value, promise);
        if (agreement < 0.25)
            run->radius = (trial < 3 ? 0.5 : 0.2) * fmin(length, run->radius);
        else if (agreement > 0.75)
            run->radius = fmax(run->radius, 2.0 * length);
        if (agreement > 1e-4 && !in_noise)
            return tw_run_escaped(run) ? TW_OK : survey(self, run, err);
    }
    stall(self, run, value);
    return tw_run_evaluate(run, err);
}

const tw_solver tw_trust_solver = {.name = "newton", .start = start, .step = step};
