/*
 * Most rows lie so far from their kinks that a fit to a
 * sample shows which side they are on. Those become one linear term, the interior-point method
 * gets the rest, and all rows are then checked (Portnoy and Koenker, 1997).
 */
#include "solver/screening.h"

#include <math.h>

#include "base/quantile.h"
#include "base/vector.h"
#include "matrix/moments.h"
#include "matrix/subset.h"
#include "matrix/triangle.h"
#include "solver/certificate.h"

static const double FULL_ACCURACY = 1e-12;
static const double PILOT_ACCURACY = 1e-3;
static const double BALANCE = 1e-7;

/* A subset is a copy, and saves little, if it is more than one row in this many. */
enum { LEAST_REDUCTION = 4, LEAST_SUBSET = 1000, PROBES = 4 };

typedef struct screening {
    tw_risk *risk;
    tw_kinked_problem problem;
    double *slopes;
    double
        *safety; /* a row's distance from its kink, in errors of its score; 0 once it has crossed */
    double *scratch;
    int64_t *rows;
    int64_t wanted; /* how many rows to keep in doubt */
    double *linear, *fallback;
} screening;

static bool is_reduced(const screening *screen)
{
    return screen->wanted * LEAST_REDUCTION <= screen->risk->examples.x.rows;
}

static double weight_of(const screening *screen, int64_t row)
{
    return tw_element_or(screen->risk->examples.weight, row, 1.0);
}

/* Solves on the `count` listed rows, whose slopes are left in the scratch. */
static tw_status solve_subset(screening *screen, int64_t count, bool pilot,
                              tw_kinked_result *result, tw_error *err)
{
    tw_status status = TW_OK;
    tw_subset subset = {0};
    tw_kinked_problem problem = screen->problem;

    TW_TRY(tw_subset_gather(&subset, &screen->risk->examples, screen->rows, count, err));
    problem.examples = &subset.examples;
    if (pilot) {
        problem.weight_sum = tw_weight_sum(&subset.examples);
        problem.accuracy = PILOT_ACCURACY;
    } else {
        problem.linear = screen->linear;
    }
    result->slopes = screen->scratch;
    TW_TRY(tw_interior_solve(&problem, result, err));
done:
    result->slopes = screen->slopes;
    tw_subset_free(&subset);
    return status;
}

static tw_status fit_pilot(screening *screen, tw_kinked_result *result, tw_error *err)
{
    const int64_t rows = screen->risk->examples.x.rows;
    const double chance = (double)screen->wanted / (double)rows;
    tw_random random = {(uint64_t)screen->risk->options->seed};
    int64_t count = 0;

    for (int64_t i = 0; i < rows; i++)
        if (tw_random_uniform(&random) < chance && weight_of(screen, i) > 0.0)
            screen->rows[count++] = i;
    return count > 0 ? solve_subset(screen, count, true, result, err) : TW_OK;
}

/*
 * A score's error grows with its row's leverage, which a few random directions estimate. A column
 * that the sample missed gets a slight ridge in place of its length, and so a large leverage.
 */
static tw_status measure_leverage(screening *screen, double *leverage, tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    tw_risk *risk = screen->risk;
    const int64_t rows = risk->examples.x.rows;
    double *direction = TW_NEW(&arena, double, risk->width);
    tw_random random = {1};
    tw_triangle triangle;

    TW_TRY(tw_triangle_init(&triangle, risk->width, &arena, err));
    TW_TRY(tw_risk_gram(risk, risk->examples.weight, (tw_sample){.every = rows / screen->wanted},
                        triangle.r, err));
    for (int64_t j = 0; j < risk->width; j++)
        triangle.r[j * (risk->width + 1)] =
            triangle.r[j * (risk->width + 1)] * (1.0 + 1e-9) + 1e-100;
    tw_triangle_factor(&triangle, risk->objective.penalty.held, 0.0);

    tw_zero(rows, leverage);
    for (int probe = 0; probe < PROBES; probe++) {
        for (int64_t j = 0; j < risk->width; j++)
            direction[j] = tw_random_normal(&random);
        tw_triangle_back_substitute(&triangle, risk->width, direction);
        tw_pass_scores(&risk->pass, direction, screen->scratch);
        for (int64_t i = 0; i < rows; i++)
            leverage[i] += screen->scratch[i] * screen->scratch[i];
    }
done:
    tw_arena_free(&arena);
    return status;
}

static tw_status rank_rows(screening *screen, const double *parameters, tw_error *err)
{
    tw_risk *risk = screen->risk;
    const int64_t rows = risk->examples.x.rows;

    TW_CHECK(measure_leverage(screen, screen->safety, err));
    tw_risk_scores(risk, parameters, risk->scores);
    for (int64_t i = 0; i < rows; i++) {
        const tw_kink kink = risk->loss->type->kink(risk->loss, risk->examples.y[i]);
        const double r = risk->scores[i] - kink.knot;
        /* So few probes can make a leverage seem far too small: none is taken as less than usual.
         */
        const double error = sqrt(screen->safety[i] / PROBES + (double)risk->width);
        screen->slopes[i] = r > 0.0 ? kink.most : kink.least;
        screen->safety[i] = weight_of(screen, i) > 0.0 ? fabs(r) / error : NAN;
    }
    return TW_OK;
}

/* Lists the rows in doubt, and sums the others into the linear term. */
static tw_status split_rows(screening *screen, int64_t *count, tw_error *err)
{
    const tw_risk *risk = screen->risk;
    const int64_t rows = risk->examples.x.rows;
    double limit = 0.0;

    TW_CHECK(tw_quantile(screen->safety, NULL, rows, (double)screen->wanted / (double)rows, &limit,
                         err));
    *count = 0;
    for (int64_t i = 0; i < rows; i++) {
        const bool in_doubt = screen->safety[i] <= limit;
        screen->rows[*count] = i;
        *count += in_doubt;
        screen->scratch[i] =
            in_doubt ? 0.0 : screen->slopes[i] * weight_of(screen, i) / risk->weight_sum;
    }
    tw_pass_sums(&risk->pass, screen->scratch, false, screen->linear);
    return TW_OK;
}

/* Takes in the slopes of the rows that were in doubt, and counts the others that have crossed. */
static int64_t check_rows(screening *screen, int64_t count)
{
    const tw_risk *risk = screen->risk;
    int64_t crossed = 0;

    for (int64_t i = 0, listed = 0; i < risk->examples.x.rows; i++) {
        if (listed < count && screen->rows[listed] == i) {
            screen->slopes[i] = screen->scratch[listed++];
            screen->safety[i] = 0.0;
            continue;
        }
        const tw_kink kink = risk->loss->type->kink(risk->loss, risk->examples.y[i]);
        const double r = risk->scores[i] - kink.knot;
        if (screen->safety[i] >= 0.0 &&
            r * ((r > 0.0 ? kink.most : kink.least) - screen->slopes[i]) > 0.0) {
            screen->safety[i] = 0.0;
            crossed++;
        }
    }
    return crossed;
}

/*
 * Whether the slopes balance on every column. They do not if the rows in doubt left a direction
 * undetermined, along which the linear term falls for ever.
 */
static bool is_balanced(const screening *screen, const double *parameters)
{
    const tw_risk *risk = screen->risk;
    double *gradient = screen->linear;

    tw_subgradient(risk, screen->slopes, parameters, screen->scratch, gradient);
    for (int64_t j = 0; j < risk->width; j++)
        if (!(tw_excess_slope(&risk->objective.penalty, parameters, gradient, j) <=
              BALANCE * screen->problem.column_size[j]))
            return false;
    return true;
}

static tw_status solve_reduced(screening *screen, tw_kinked_result *result, tw_error *err)
{
    tw_risk *risk = screen->risk;
    int64_t count = 0;

    TW_CHECK(split_rows(screen, &count, err));
    tw_copy(risk->width, result->parameters, screen->fallback);
    TW_CHECK(solve_subset(screen, count, false, result, err));
    if (result->converged)
        tw_risk_scores(risk, result->parameters, risk->scores);
    else
        tw_copy(risk->width, screen->fallback, result->parameters);

    const int64_t crossed = result->converged ? check_rows(screen, count) : 0;
    const bool nearly = crossed > 0 && 4 * crossed < count;
    result->converged =
        result->converged && crossed == 0 && is_balanced(screen, result->parameters);
    screen->wanted = count + (nearly ? tw_max(2 * crossed, count / 8) : count);
    return TW_OK;
}

static tw_status solve_whole(screening *screen, tw_kinked_result *result, tw_error *err)
{
    TW_CHECK(tw_interior_solve(&screen->problem, result, err));
    result->converged = result->converged && is_balanced(screen, result->parameters);
    return TW_OK;
}

static tw_status solve(screening *screen, tw_kinked_result *result, tw_error *err)
{
    result->converged = false;
    if (is_reduced(screen)) {
        TW_CHECK(fit_pilot(screen, result, err));
        TW_CHECK(rank_rows(screen, result->parameters, err));
        result->converged = false;
    }
    while (is_reduced(screen) && !result->converged)
        TW_CHECK(solve_reduced(screen, result, err));
    if (result->converged)
        return TW_OK;

    tw_copy(screen->risk->width, result->parameters, screen->fallback);
    TW_CHECK(solve_whole(screen, result, err));
    if (result->converged || !tw_qr_is_affordable(&screen->risk->examples.x))
        return TW_OK;
    screen->problem.careful = true;
    tw_copy(screen->risk->width, screen->fallback, result->parameters);
    return solve_whole(screen, result, err);
}

void tw_column_sizes(const tw_risk *risk, double *sizes)
{
    tw_pass_sums(&risk->pass, risk->examples.weight, true, sizes);
    for (int64_t j = 0; j < risk->width; j++)
        sizes[j] = sizes[j] > 0.0 ? sqrt(sizes[j] / risk->weight_sum) : 1.0;
}

tw_status tw_solve_kinked(tw_risk *risk, tw_kinked_result *result, tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    const int64_t rows = risk->examples.x.rows;
    double *sizes = TW_NEW(&arena, double, risk->width);

    /* This balances the pilot's rows against those that its error leaves in doubt. */
    const double wanted = 2.0 * cbrt((double)risk->width * (double)rows * (double)rows);
    screening screen = {
        .risk = risk,
        .problem = {risk, &risk->examples, risk->weight_sum, .column_size = sizes,
                    .accuracy = FULL_ACCURACY},
        .slopes = result->slopes,
        .safety = TW_NEW(&arena, double, rows),
        .scratch = TW_NEW(&arena, double, rows),
        .rows = TW_NEW(&arena, int64_t, rows),
        .wanted = tw_max((int64_t)wanted, LEAST_SUBSET),
        .linear = TW_NEW(&arena, double, risk->width),
        .fallback = TW_NEW(&arena, double, risk->width),
    };

    TW_TRY(tw_arena_check(&arena, err));
    tw_column_sizes(risk, sizes);
    TW_TRY(solve(&screen, result, err));
done:
    tw_arena_free(&arena);
    return status;
}
