/*
 * Exact fits of piecewise linear losses. Most rows lie so far from their kinks that a fit to a
 * sample shows which side they are on. Those become one linear term, the interior-point method
 * gets the rest, and all rows are then checked (Portnoy and Koenker, 1997).
 */
#include <math.h>

#include "base/quantile.h"
#include "base/vector.h"
#include "matrix/moments.h"
#include "matrix/subset.h"
#include "solver/certificate.h"
#include "solver/interior.h"
#include "solver/risk_solvers.h"

static const double FULL_ACCURACY = 1e-12;
static const double PILOT_ACCURACY = 1e-3;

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
    bool ranked;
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
static tw_status solve_subset(screening *screen, tw_run *run, int64_t count, bool pilot,
                              bool *converged, tw_error *err)
{
    tw_status status = TW_OK;
    tw_subset subset = {0};
    tw_kinked_problem problem = screen->problem;
    tw_kinked_result result = {.parameters = run->parameters, .slopes = screen->scratch};

    TW_TRY(tw_subset_gather(&subset, &screen->risk->examples, screen->rows, count, err));
    problem.examples = &subset.examples;
    if (pilot) {
        problem.weight_sum = tw_weight_sum(&subset.examples);
        problem.accuracy = PILOT_ACCURACY;
    } else {
        problem.linear = screen->linear;
    }
    TW_TRY(tw_interior_solve(&problem, &result, err));
    *converged = result.converged;
done:
    tw_subset_free(&subset);
    return status;
}

static tw_status fit_pilot(screening *screen, tw_run *run, tw_error *err)
{
    const int64_t rows = screen->risk->examples.x.rows;
    const double chance = (double)screen->wanted / (double)rows;
    tw_random random = {(uint64_t)run->options->seed};
    int64_t count = 0;
    bool converged = false;

    for (int64_t i = 0; i < rows; i++)
        if (tw_random_uniform(&random) < chance && weight_of(screen, i) > 0.0)
            screen->rows[count++] = i;
    return count > 0 ? solve_subset(screen, run, count, true, &converged, err) : TW_OK;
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

static tw_status rank_rows(screening *screen, const tw_run *run, tw_error *err)
{
    tw_risk *risk = screen->risk;
    const int64_t rows = risk->examples.x.rows;

    TW_CHECK(measure_leverage(screen, screen->safety, err));
    tw_risk_scores(risk, run->parameters, risk->scores);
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

static tw_status solve_reduced(screening *screen, tw_run *run, tw_error *err)
{
    int64_t count = 0;
    bool converged = false;

    TW_CHECK(split_rows(screen, &count, err));
    tw_copy(run->objective->size, run->parameters, screen->fallback);
    TW_CHECK(solve_subset(screen, run, count, false, &converged, err));
    if (!converged)
        tw_copy(run->objective->size, screen->fallback, run->parameters);
    TW_CHECK(tw_run_evaluate(run, err));

    const int64_t crossed = converged ? check_rows(screen, count) : count;
    if (crossed == 0)
        tw_run_finish(run, TW_CONVERGED);
    screen->wanted = count + tw_max(4 * crossed < count ? 2 * crossed : count, count / 8);
    return TW_OK;
}

static tw_status solve_whole(screening *screen, tw_run *run, tw_error *err)
{
    tw_kinked_result result = {.parameters = run->parameters, .slopes = screen->slopes};

    TW_CHECK(tw_interior_solve(&screen->problem, &result, err));
    run->iteration += result.iterations - 1;
    tw_run_finish(run, result.converged ? TW_CONVERGED : TW_MAX_ITER);
    return tw_run_evaluate(run, err);
}

static tw_status measure_columns(screening *screen, tw_run *run, tw_error *err)
{
    const tw_risk *risk = screen->risk;
    double *size = TW_NEW(&run->arena, double, risk->width);

    TW_CHECK(tw_arena_check(&run->arena, err));
    tw_pass_sums(&risk->pass, risk->examples.weight, true, size);
    for (int64_t j = 0; j < risk->width; j++)
        size[j] = size[j] > 0.0 ? sqrt(size[j] / risk->weight_sum) : 1.0;
    screen->problem.column_size = size;
    return TW_OK;
}

static tw_status start(tw_run *run, tw_error *err)
{
    tw_risk *risk = tw_risk_of(run->objective);
    const int64_t rows = risk->examples.x.rows;
    tw_arena *arena = &run->arena;
    screening *screen = run->state = TW_NEW(arena, screening, 1);

    TW_CHECK(tw_arena_check(arena, err));
    *screen = (screening){
        .risk = risk,
        .problem = {risk, &risk->examples, risk->weight_sum, .accuracy = FULL_ACCURACY},
        .slopes = TW_NEW(arena, double, rows),
        .safety = TW_NEW(arena, double, rows),
        .scratch = TW_NEW(arena, double, rows),
        .rows = TW_NEW(arena, int64_t, rows),
        /* This balances the pilot's rows against those that its error leaves in doubt. */
        .wanted = tw_max((int64_t)(cbrt((double)risk->width * (double)rows * (double)rows) * 2.0),
                         LEAST_SUBSET),
        .linear = TW_NEW(arena, double, risk->width),
        .fallback = TW_NEW(arena, double, risk->width),
    };
    TW_CHECK(tw_arena_check(arena, err));
    if (!tw_penalty_is_smooth(&risk->objective.penalty))
        TW_CHECK(measure_columns(screen, run, err));
    return tw_run_evaluate(run, err);
}

static tw_status step(tw_run *run, tw_error *err)
{
    screening *screen = run->state;

    if (is_reduced(screen) && !screen->ranked) {
        TW_CHECK(fit_pilot(screen, run, err));
        TW_CHECK(rank_rows(screen, run, err));
        screen->ranked = true;
    }
    TW_CHECK(is_reduced(screen) ? solve_reduced(screen, run, err) : solve_whole(screen, run, err));
    if (run->finished)
        tw_certify(run, screen->slopes, screen->scratch);
    return TW_OK;
}

const tw_solver tw_interior_point_solver = {.name = "interior-point", .start = start, .step = step};
