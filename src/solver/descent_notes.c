/* What a textbook run has to teach: where the minimum is, and why the run did not get there. */
#include <math.h>

#include "base/text.h"
#include "base/vector.h"
#include "matrix/triangle.h"
#include "solver/descent.h"
#include "solver/eigen.h"

/* Eigenvalues below this share of the largest are rounding. */
static const double SINGULAR = 1e-14;

enum { SLOW_ITERATIONS = 1000, POOR_CONDITION = 100, LARGEST_EXPLAINED = 200 };

/* One Newton step arrives, and further ones make up for rounding. */
static tw_status find_optimum(tw_descent *descent, tw_run *run, tw_error *err)
{
    tw_objective *objective = descent->objective;
    const int64_t size = objective->size;
    double *point = TW_NEW(&run->arena, double, size + TW_MAX_LANES);
    double *move = TW_NEW(&run->arena, double, size + TW_MAX_LANES);
    tw_triangle triangle;

    TW_CHECK(tw_triangle_init(&triangle, size, &run->arena, err));
    tw_quadratic_hessian(&descent->quadratic, triangle.r);
    tw_triangle_factor(&triangle, objective->penalty.held, 1e-11);
    if (triangle.dependent > 0)
        return TW_OK; /* there is no one minimum */

    for (int round = 0; round < 3; round++) {
        TW_CHECK(tw_objective_evaluate(objective, point, &run->optimum_value, move, err));
        tw_triangle_solve(&triangle, move);
        tw_add_scaled(size, point, -1.0, move, point);
    }
    tw_objective_publish(run->objective, point, move);
    run->optimum = move;
    run->gap = fmax(run->value - run->optimum_value, 0.0);
    return TW_OK;
}

/* The Hessian that --standardize would give: twice the correlations, beside the intercept's 2. */
static void standardise(const tw_eigen *eigen, bool intercept)
{
    const int64_t size = eigen->size;
    double *h = eigen->matrix, *root = eigen->values;

    for (int64_t i = 1; intercept && i < size; i++) {
        tw_add_scaled(size, h + i * size, -h[i * size] / h[0], h, h + i * size);
        h[i * size] = 0.0;
    }
    if (intercept)
        tw_zero(size - 1, h + 1);
    for (int64_t j = 0; j < size; j++)
        root[j] = sqrt(h[j * size + j] / 2.0);
    for (int64_t i = 0; i < size; i++)
        for (int64_t j = 0; j < size; j++)
            h[i * size + j] /= root[i] * root[j];
}

static double condition_of(const tw_eigen *eigen)
{
    if (!tw_eigen_solve(eigen, false))
        return NAN;
    const double largest = eigen->values[eigen->size - 1];
    return largest / fmax(eigen->values[0], SINGULAR * largest);
}

/* As "5,153" or "2.1e+09". */
static void write_condition(double condition, char *text, size_t size)
{
    const long whole = condition < 999999.0 ? lround(condition) : 0;

    if (whole >= 1000)
        tw_format(text, size, "%ld,%03ld", whole / 1000, whole % 1000);
    else if (whole > 0)
        tw_format(text, size, "%ld", whole);
    else
        tw_format(text, size, "%s%.2g", condition >= 0.99 / SINGULAR ? "above " : "", condition);
}

static tw_status note_condition(tw_descent *descent, tw_run *run, bool *noted, tw_error *err)
{
    const tw_risk *risk = tw_risk_of(run->objective);
    const tw_penalty *penalty = &risk->objective.penalty;
    tw_eigen eigen;
    char number[32], remedy[64] = "--method auto";

    TW_CHECK(tw_eigen_init(&eigen, risk->width, &run->arena, err));
    tw_quadratic_hessian(&descent->quadratic, eigen.matrix);
    const double condition = condition_of(&eigen);
    *noted = condition >= POOR_CONDITION;
    if (!*noted)
        return TW_OK;

    /* Standardising would change what a penalty means. */
    tw_quadratic_hessian(&descent->quadratic, eigen.matrix);
    standardise(&eigen, risk->intercept);
    if (!penalty->l1 && !penalty->l2 && condition_of(&eigen) < condition / 10.0)
        tw_format(remedy, sizeof remedy, "--standardize --lr %g",
                  pow(10.0, floor(-log10(eigen.values[eigen.size - 1]))));
    write_condition(condition, number, sizeof number);
    tw_notes_add(run->notes, "condition",
                 "slow because the condition number is %s; %s avoids that.", number, remedy);
    return TW_OK;
}

static tw_status note_divergence(tw_descent *descent, tw_run *run, tw_error *err)
{
    const tw_risk *risk = tw_risk_of(run->objective);

    TW_CHECK(tw_descent_find_stable_rate(descent, run, err));
    if (descent->rate > descent->stable_rate)
        tw_notes_add(run->notes, "diverged",
                     "--lr %g is too large: on this data the largest stable rate is %.4g",
                     descent->rate, descent->stable_rate);
    else if (run->value == -INFINITY ||
             (run->value < descent->first_value && isinf(run->grad_norm)))
        tw_notes_add(run->notes, "diverged", "the objective falls without limit");
    else
        tw_notes_add(run->notes, "diverged", "%s at iteration %lld with --lr %g; %s%s", run->reason,
                     (long long)run->iteration, descent->rate,
                     run->options->lr.count > 0 ? "lower the rate or leave it out"
                                                : "give a lower rate",
                     risk && !risk->scale ? ", or add --standardize" : "");
    return TW_OK;
}

static void note_shortfall(const tw_descent *descent, tw_run *run)
{
    const tw_risk *risk = tw_risk_of(run->objective);
    const char *cause = "raise --max-iter or change --lr";

    if (run->value > descent->first_value)
        cause = "the objective is higher than at the start, so lower --lr";
    else if (tw_descent_is_stochastic(descent))
        cause = "batches keep the iterate moving, so set a budget with --epochs or --patience";
    else if (risk && !tw_loss_is(risk->loss, TW_LOSS_SMOOTH))
        cause = "the slope of this loss does not fade near its minimum, so stop with --epochs, or "
                "with --step-tol and a --schedule";
    else if (risk && !risk->scale)
        cause = "raise --max-iter or add --standardize";
    tw_notes_add(
        run->notes, "not_converged",
        "the gradient norm is still %.3g after %lld iterations: %s; --method auto needs no tuning",
        run->grad_norm, (long long)run->iteration, cause);
}

tw_status tw_descent_explain(tw_descent *descent, tw_run *run, tw_error *err)
{
    const int64_t size = descent->quadratic.objective.size;
    const bool known = size > 0 && size <= LARGEST_EXPLAINED;
    bool noted = false;

    if (known && tw_penalty_is_smooth(&run->objective->penalty))
        TW_CHECK(find_optimum(descent, run, err));
    if (run->outcome == TW_DIVERGED) {
        run->gap = NAN;
        return note_divergence(descent, run, err);
    }
    if (known && run->iteration >= SLOW_ITERATIONS && run->outcome != TW_STOPPED &&
        descent->updater.rule->stride == 0.0)
        TW_CHECK(note_condition(descent, run, &noted, err));
    if (run->outcome == TW_MAX_ITER && !noted && run->iteration == run->limit)
        note_shortfall(descent, run);
    return TW_OK;
}
