/*
 * Descent along the shortest convex combination of the gradients met within a small distance
 * (Goldstein, 1977). If that has no length, no direction leads down, kinks or no kinks, and the
 * distance shrinks.
 */
#include <math.h>

#include "base/vector.h"
#include "matrix/triangle.h"
#include "solver/general.h"

/* Shares of the parameters' size, and of the longest gradient. */
static const double FIRST_REACH = 1e-3, LAST_REACH = 1e-11;
static const double NO_LENGTH = 1e-9, LITTLE_LENGTH = 1e-5;

/* Far more than a line search asks: a lesser fall is a hop across a kink, not a step along it. */
static const double SUFFICIENT_DECREASE = 0.3;

typedef struct bundle {
    int64_t size, count, capacity;
    double *gradients; /* count x size, in units of `unit` */
    double *shares;    /* of each in the shortest combination */
    double *shortest, *affine, *correction;
    double longest;
    tw_triangle triangle;

    double *unit; /* of each parameter */
    double reach;
    bool certified; /* no direction led down at the last reach that rounding let us judge */
    double *trial, *trial_gradient;
} bundle;

/* The shares, summing to 1 but of any sign, of the shortest combination. */
static void solve_affine(bundle *self)
{
    const int64_t count = self->triangle.size = self->count, size = self->size;

    for (int64_t i = 0; i < count; i++)
        for (int64_t k = i; k < count; k++)
            self->triangle.r[i * count + k] =
                1.0 + tw_dot(size, self->gradients + i * size, self->gradients + k * size) /
                          (self->longest * self->longest);
    tw_triangle_factor(&self->triangle, NULL, 1e-15);
    tw_fill(count, 1.0, self->affine);
    tw_triangle_solve(&self->triangle, self->affine);
    tw_scale(count, 1.0 / tw_sum(count, self->affine), self->affine);
}

static void add_to_shortest(bundle *self, const double *shares)
{
    for (int64_t i = 0; i < self->count; i++)
        tw_add_scaled(self->size, self->shortest, shares[i], self->gradients + i * self->size,
                      self->shortest);
}

/*
 * Rounding in long gradients that nearly cancel turns their sum across the kink, and steps along it
 * then zigzag for ever. One round of refinement turns it back.
 */
static void refine(bundle *self)
{
    const int64_t count = self->count, size = self->size;

    for (int64_t i = 0; i < count; i++)
        self->correction[i] = -tw_dot(size, self->gradients + i * size, self->shortest) /
                              (self->longest * self->longest);
    tw_triangle_solve(&self->triangle, self->correction);
    tw_add_scaled(count, self->correction, -tw_sum(count, self->correction), self->affine,
                  self->correction);
    add_to_shortest(self, self->correction);
}

/* Wolfe's method (1976): head for the affine solution, and drop each gradient whose share ends. */
static void shorten(bundle *self)
{
    for (double way = 0.0; way < 1.0;) {
        int64_t ended = -1;
        solve_affine(self);
        way = 1.0;
        for (int64_t i = 0; i < self->count; i++) {
            const double room =
                self->shares[i] > 0.0 ? self->shares[i] / (self->shares[i] - self->affine[i]) : 0.0;
            if (self->affine[i] <= 0.0 && room <= way) {
                way = fmin(room, 1.0 - 1e-16);
                ended = i;
            }
        }
        for (int64_t i = 0; i < self->count; i++)
            self->shares[i] += way * (self->affine[i] - self->shares[i]);
        if (ended >= 0 && ended != --self->count) {
            self->shares[ended] = self->shares[self->count];
            tw_copy(self->size, self->gradients + self->count * self->size,
                    self->gradients + ended * self->size);
        }
    }
    tw_zero(self->size, self->shortest);
    add_to_shortest(self, self->shares);
    refine(self);
}

/* Adds the gradient at `point`, with L1 and without what pushes through a bound. */
static double add_gradient(bundle *self, const tw_run *run, const double *point,
                           const double *gradient)
{
    const tw_penalty *penalty = &run->objective->penalty;
    double *added = self->gradients + self->count * self->size;

    for (int64_t j = 0; j < self->size; j++) {
        const double slope = gradient[j] + copysign(tw_element_or(penalty->l1, j, 0.0), point[j]);
        const bool blocked = slope > 0.0 ? point[j] <= tw_element_or(penalty->lower, j, -INFINITY)
                                         : point[j] >= tw_element_or(penalty->upper, j, INFINITY);
        added[j] = blocked ? 0.0 : slope * self->unit[j];
    }
    const double length = sqrt(tw_dot(self->size, added, added));
    if (!(length > 0.0) || isinf(length))
        return length;
    self->longest = fmax(self->longest, length);
    self->shares[self->count] = self->count == 0;
    self->count++;
    shorten(self);
    return sqrt(tw_dot(self->size, self->shortest, self->shortest));
}

static tw_status start(tw_run *run, tw_error *err)
{
    const int64_t size = run->objective->size, capacity = size + 2;
    tw_arena *arena = &run->arena;
    bundle made = {.size = size,
                   .capacity = capacity,
                   .gradients = TW_NEW(arena, double, (capacity * size)),
                   .shares = TW_NEW(arena, double, capacity),
                   .shortest = TW_NEW(arena, double, size),
                   .affine = TW_NEW(arena, double, capacity),
                   .correction = TW_NEW(arena, double, capacity),
                   .unit = TW_NEW(arena, double, size),
                   .reach = FIRST_REACH,
                   .trial = TW_NEW(arena, double, size),
                   .trial_gradient = TW_NEW(arena, double, size)};

    TW_CHECK(tw_triangle_init(&made.triangle, capacity, arena, err));
    for (int64_t j = 0; j < size; j++)
        made.unit[j] = fmax(fabs(run->parameters[j]), 1.0);
    run->state = TW_COPY(arena, bundle, &made, 1);
    run->gap = NAN;
    TW_CHECK(tw_arena_check(arena, err));
    return tw_run_evaluate(run, err);
}

/* Evaluates the point at `distance` against the shortest combination, whose length is given. */
static tw_status try_step(const bundle *self, tw_run *run, double distance, double length,
                          double *value, tw_error *err)
{
    for (int64_t j = 0; j < self->size; j++)
        self->trial[j] = run->parameters[j] - distance / length * self->shortest[j] * self->unit[j];
    tw_project(&run->objective->penalty, self->size, self->trial);
    return tw_objective_evaluate(run->objective, self->trial, value, self->trial_gradient, err);
}

/* Takes ever longer steps for as long as each lowers the value. */
static tw_status stride(const bundle *self, tw_run *run, double length, double value, tw_error *err)
{
    double distance = self->reach;

    for (; value < run->value && !tw_run_escaped(run); distance *= 2.0) {
        run->value = value;
        tw_copy(self->size, self->trial, run->parameters);
        TW_CHECK(try_step(self, run, distance, length, &value, err));
    }
    return TW_OK;
}

static tw_status step(tw_run *run, tw_error *err)
{
    bundle *self = run->state;
    const double first_value = run->value;
    double value = 0.0;

    self->count = 0;
    double length = add_gradient(self, run, run->parameters, run->gradient);
    for (int64_t tries = 0; length > NO_LENGTH * self->longest && tries < 20 * self->capacity &&
                            self->count < self->capacity;
         tries++) {
        TW_CHECK(try_step(self, run, self->reach, length, &value, err));
        if (value < run->value - SUFFICIENT_DECREASE * self->reach * length) {
            TW_CHECK(stride(self, run, length, value, err));
            break;
        }
        const double shorter =
            isfinite(value) ? add_gradient(self, run, self->trial, self->trial_gradient) : NAN;
        if (!(shorter < length))
            break;
        length = shorter;
    }

    /* On level ground, steps can hop to and fro beside a kink that only a shorter reach finds. */
    const bool level = length <= LITTLE_LENGTH * self->longest;
    const double least_fall = level ? LITTLE_LENGTH * self->longest * self->reach : 0.0;
    if (run->finished || first_value - run->value > least_fall)
        return tw_run_evaluate(run, err);

    /* A fall too small to show in the value is none. */
    self->certified =
        level || (self->certified && self->reach * length <= 1e-14 * fabs(run->value));
    self->reach *= 0.1;
    if (self->reach < LAST_REACH)
        tw_run_stall(run, self->certified);
    return tw_run_evaluate(run, err);
}

const tw_solver tw_bundle_solver = {.name = "bundle", .start = start, .step = step};
