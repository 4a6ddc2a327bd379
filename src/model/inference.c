#include "model/inference.h"

#include <math.h>

#include "base/text.h"
#include "base/vector.h"
#include "model/baseline.h"
#include "solver/preconditioner.h"

static double estimated_count(const tw_risk *risk)
{
    int64_t columns = risk->width;
    for (int64_t j = 0; risk->objective.penalty.held && j < risk->width; j++)
        columns -= risk->objective.penalty.held[j];
    return (double)(columns * tw_max(risk->outputs - 1, 1));
}

/*
 * Under a log link with variance mean^power, returns Pearson's statistic, and replaces the observed
 * curvatures with their expectations if asked, as GLM software does.
 */
static double pearson_statistic(tw_risk *risk, bool expect)
{
    const double power = isnan(risk->loss->parameter) ? 2.0 : risk->loss->parameter;
    double statistic = 0.0;

    for (int64_t i = 0; i < risk->examples.x.rows; i++) {
        const double weight = tw_element_or(risk->examples.weight, i, 1.0);
        if (weight == 0.0)
            continue;
        const double information = weight * exp((2.0 - power) * risk->scores[i]);
        const double relative_error = risk->examples.y[i] * exp(-risk->scores[i]) - 1.0;
        statistic += information * relative_error * relative_error;
        if (expect)
            risk->curvatures[i] = information;
    }
    return tw_cluster_sum(risk->examples.x.cluster, statistic);
}

/*
 * A kink has no curvature to read, so it is the change in slope across a window that takes in the
 * share of the rows that Hall and Sheather's rule asks for (Powell's estimator). `scores`
 * become ones that put the rows on the kink to one side of it, which rounding would do at random.
 */
static tw_status smooth_curvatures(tw_risk *risk, tw_arena *arena, const double **scores,
                                   bool *possible, tw_error *err)
{
    const int64_t rows = risk->examples.x.rows;
    const double q = isnan(risk->loss->parameter) ? 0.5 : risk->loss->parameter;
    const double share =
        8.0 * q * (1.0 - q) / cbrt(risk->weight_sum) + (double)risk->width / risk->weight_sum;
    double *shifted = TW_NEW(arena, double, rows);
    double *lower_slopes = TW_NEW(arena, double, rows);
    double window = 0.0;

    TW_CHECK(tw_arena_check(arena, err));
    TW_CHECK(tw_error_quantile(&risk->examples, risk->scores, fmin(share, 0.9), &window, err));
    *possible = window > 1e-9 * fabs(tw_risk_at_scores(risk, risk->scores, NULL, NULL));
    if (!*possible)
        return TW_OK;

    window *= 1.0 + 1e-9; /* so that the row at its edge is inside, however it is rounded */
    for (int side = -1; side <= 1; side += 2) {
        for (int64_t i = 0; i < rows; i++)
            shifted[i] = risk->scores[i] + side * window;
        tw_risk_at_scores(risk, shifted, side < 0 ? lower_slopes : risk->curvatures, NULL);
    }
    for (int64_t i = 0; i < rows; i++) {
        risk->curvatures[i] = (risk->curvatures[i] - lower_slopes[i]) / (2.0 * window);
        shifted[i] = risk->scores[i] + 1e-6 * window;
    }
    *scores = shifted;
    return TW_OK;
}

/* Block (k, l) of the mean outer product of the rows' gradients. Gram weights have one sign. */
static tw_status add_meat_block(tw_risk *risk, const double *slopes, int64_t k, int64_t l,
                                double *weights, double *block, double *meat, tw_error *err)
{
    const int64_t rows = risk->examples.x.rows;
    const int64_t width = risk->width;

    for (int sign = 1; sign >= (k == l ? 1 : -1); sign -= 2) {
        for (int64_t i = 0; i < rows; i++) {
            const double weight = tw_element_or(risk->examples.weight, i, 1.0);
            weights[i] =
                weight > 0.0 ? sign * slopes[k * rows + i] * slopes[l * rows + i] / weight : 0.0;
        }
        TW_CHECK(tw_risk_gram(risk, weights, (tw_sample){0}, block, err));
        for (int64_t j = 0; j < width; j++) {
            double *row = meat + (k * width + j) * risk->objective.size + l * width;
            tw_add_scaled(width, row, sign, block + j * width, row);
        }
    }
    return TW_OK;
}

static tw_status factor_meat(tw_risk *risk, const double *scores, tw_triangle *meat,
                             tw_arena *arena, tw_error *err)
{
    double *slopes = TW_NEW(arena, double, risk->outputs * risk->examples.x.rows);
    double *weights = TW_NEW(arena, double, risk->examples.x.rows);
    double *block = TW_NEW(arena, double, risk->width * risk->width);

    TW_CHECK(tw_triangle_init(meat, risk->objective.size, arena, err));
    tw_risk_at_scores(risk, scores, slopes, NULL);
    for (int64_t k = 0; k < risk->outputs; k++)
        for (int64_t l = k; l < risk->outputs; l++)
            TW_CHECK(add_meat_block(risk, slopes, k, l, weights, block, meat->r, err));
    tw_triangle_factor(meat, NULL, 1e-15);
    return TW_OK;
}

/*
 * The covariance is a sum of outer products v v': of the columns of the Hessian's inverse triangle,
 * or of the meat's rows times the inverse Hessian. Publishing each v carries it to the users'
 * units, and only squares are added, so nothing cancels.
 */
static tw_status add_variances(const tw_linear *linear, const tw_triangle *hessian,
                               const tw_triangle *meat, double *variances, tw_arena *arena,
                               tw_error *err)
{
    const tw_risk *risk = &linear->risk;
    const int64_t size = risk->objective.size;
    const int64_t count = risk->outputs * (1 + risk->width - risk->intercept);
    double *vector = TW_NEW(arena, double, size + count);
    TW_CHECK(tw_arena_check(arena, err));

    for (int64_t j = 0; j < size; j++) {
        tw_zero(size, vector);
        if (meat) {
            tw_copy(size - j, meat->r + j * size + j, vector + j);
            tw_triangle_solve(hessian, vector);
        } else {
            vector[j] = 1.0;
            tw_triangle_back_substitute(hessian, j + 1, vector);
        }
        double *published = vector + size;
        tw_linear_balance(linear, vector);
        tw_linear_publish(linear, vector, published, published + risk->outputs);
        for (int64_t at = 0; at < count; at++)
            variances[at] += published[at] * published[at];
    }
    return TW_OK;
}

static void store_errors(const tw_risk *risk, double factor, double *variances, tw_model_info *info)
{
    const bool *held = risk->objective.penalty.held;

    for (int64_t at = 0; at < info->outputs * (1 + info->features); at++) {
        const bool absent =
            at < info->outputs
                ? !risk->intercept
                : held && held[risk->intercept + (at - info->outputs) % info->features];
        variances[at] = absent ? NAN : sqrt(factor * variances[at]);
    }
    info->intercept_std_err = risk->intercept ? variances : NULL;
    info->std_err = variances + info->outputs;
}

/* A Gram matrix takes no negative weights, so those of a loss that is not convex go separately. */
static tw_status factor_hessian(tw_preconditioner *factored, tw_arena *arena, tw_error *err)
{
    tw_risk *risk = factored->risk;
    const int64_t rows = risk->examples.x.rows;
    const int64_t cells = risk->width * risk->width;
    bool concave = false;

    TW_CHECK(tw_risk_hessian(risk, (tw_sample){0}, factored->hessian, err));
    for (int64_t i = 0; i < rows; i++)
        concave |= risk->curvatures[i] < 0.0;
    if (tw_cluster_any(risk->examples.x.cluster, concave)) {
        double *opposed = TW_NEW(arena, double, cells);
        TW_CHECK(tw_arena_check(arena, err));
        tw_scale(rows, -1.0, risk->curvatures);
        TW_CHECK(tw_risk_hessian(risk, (tw_sample){0}, opposed, err));
        tw_scale(rows, -1.0, risk->curvatures);
        tw_add_scaled(cells, factored->hessian, -1.0, opposed, factored->hessian);
    }
    return tw_preconditioner_factor(factored, true, err);
}

static tw_status estimate_errors(tw_linear *linear, const tw_triangle *hessian, bool robust,
                                 tw_model *model, tw_arena *arena, tw_error *err)
{
    tw_risk *risk = &linear->risk;
    tw_model_info *info = &model->info;
    const double *scores = risk->scores;
    bool possible = true;

    if (!tw_loss_is(risk->loss, TW_LOSS_SMOOTH))
        TW_CHECK(smooth_curvatures(risk, arena, &scores, &possible, err));
    if (possible && !hessian) {
        tw_preconditioner factored;
        TW_CHECK(tw_preconditioner_init(&factored, risk, TW_PRECONDITIONER_FULL, arena, err));
        TW_CHECK(factor_hessian(&factored, arena, err));
        hessian = factored.triangles;
        possible = !factored.damped;
    }
    if (!possible || hessian->dependent > 0) {
        tw_notes_add(&model->notes, "no_std_err",
                     "there are no standard errors: too few rows, or too "
                     "many ties, lie near the fit to show how the loss curves");
        return TW_OK;
    }

    tw_triangle meat;
    double *variances = TW_NEW(&model->arena, double, (info->outputs * (1 + info->features)));
    TW_CHECK(tw_arena_check(&model->arena, err));
    if (robust)
        TW_CHECK(factor_meat(risk, scores, &meat, arena, err));
    TW_CHECK(add_variances(linear, hessian, robust ? &meat : NULL, variances, arena, err));

    /* The squared loss lacks the half of a normal log-likelihood. */
    const double dispersion =
        robust || isnan(info->dispersion)
            ? 1.0
            : info->dispersion * (tw_loss_is(risk->loss, TW_LOSS_QUADRATIC) ? 2.0 : 1.0);
    store_errors(risk, dispersion / risk->weight_sum, variances, info);
    info->std_err_kind = robust ? "robust" : "model";
    return TW_OK;
}

tw_status tw_infer(tw_linear *linear, const tw_triangle *hessian, tw_model *model, tw_error *err)
{
    tw_risk *risk = &linear->risk;
    tw_model_info *info = &model->info;
    const char *kind = risk->options->se;
    const bool robust = tw_is(kind, "robust") || !tw_loss_is(risk->loss, TW_LOSS_LIKELIHOOD);

    info->residual_freedom = risk->weight_sum - estimated_count(risk);
    if (tw_loss_is(risk->loss, TW_LOSS_DISPERSED)) {
        if (info->residual_freedom <= 0.0)
            return TW_OK;
        const double statistic = risk->loss->type->link == TW_LINK_LOG
                                     ? pearson_statistic(risk, !robust)
                                     : info->objective * risk->weight_sum;
        info->dispersion = statistic / info->residual_freedom;
    }
    if (tw_is(kind, "none") || risk->loss->type->link == TW_LINK_MARGIN ||
        info->outputs * info->features > TW_MOST_INFERRED_COEFFICIENTS)
        return TW_OK;

    tw_arena arena = {0};
    const tw_status status = estimate_errors(linear, hessian, robust, model, &arena, err);
    tw_arena_free(&arena);
    return status;
}
