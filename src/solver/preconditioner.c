#include "solver/preconditioner.h"

#include <math.h>

#include "base/vector.h"
#include "solver/contrasts.h"

/* A relative Cholesky pivot below this has lost most of its digits; QR loses half as many. */

static const double LEAST_CHOLESKY_PIVOT = 1e-11;
static const double LEAST_QR_PIVOT = 1e-14;

/* With fewer sampled rows than this for each column, a Gram matrix is a poor guide. */
enum { ROWS_PER_COLUMN = 30, LEAST_SAMPLE_ROWS = 2000 };

static bool is_too_large(double cells)
{
    return cells > (double)TW_LARGEST_FACTOR * TW_LARGEST_FACTOR || !tw_factor_fits(cells);
}

static double absorbed_passes(const tw_risk *risk, tw_sample sample)
{
    const double levels = (double)tw_factor_to_absorb(&risk->examples.x)->columns;
    const double others = (double)risk->width - levels;

    if (is_too_large(others * (levels + others)))
        return INFINITY;
    return (tw_risk_hessian_passes(risk) + 2.0) / tw_sample_factor(sample) +
           others * (others * (levels / 20.0 + others / 40.0) + 4.0 * levels) / risk->pass.work;
}

tw_preconditioner_kind tw_whole_preconditioner(const tw_risk *risk)
{
    /* Absorbing skips what has no curvature, which is safe only where every level must have some.
     */
    const bool curved = tw_loss_is(risk->loss, TW_LOSS_LIKELIHOOD) ||
                        (risk->objective.penalty.l2 && tw_loss_is(risk->loss, TW_LOSS_SMOOTH));
    return curved && risk->outputs == 1 && tw_factor_to_absorb(&risk->examples.x)
               ? TW_PRECONDITIONER_ABSORBED
               : TW_PRECONDITIONER_FULL;
}

double tw_preconditioner_passes(const tw_risk *risk, tw_preconditioner_kind kind, tw_sample sample)
{
    if (kind == TW_PRECONDITIONER_DIAGONAL)
        return 1.0;
    if (kind == TW_PRECONDITIONER_ABSORBED)
        return absorbed_passes(risk, sample);

    const double factors = kind == TW_PRECONDITIONER_FULL ? 1.0 : (double)risk->outputs;
    const double order = (double)risk->objective.size / factors;
    const double cells = factors * order * order;
    if (is_too_large(cells))
        return INFINITY;

    const double grams = kind == TW_PRECONDITIONER_FULL
                             ? tw_risk_hessian_passes(risk) / tw_sample_factor(sample)
                             : factors * tw_contrasts_share_of_rows(risk) *
                                   tw_gram_work(&risk->examples.x) / risk->pass.work;
    return grams + cells * (order / 40.0 + 8.0) / risk->pass.work;
}

tw_sample tw_preconditioner_sample(const tw_risk *risk)
{
    const double passes = tw_risk_hessian_passes(risk);

    /* A sample is blind to rare levels, which is not worth a small saving. */
    bool has_levels = false;
    for (int64_t b = 0; b < risk->examples.x.block_count; b++)
        has_levels |= risk->examples.x.blocks[b].kind == TW_BLOCK_CODES;
    const bool absorbed = tw_whole_preconditioner(risk) == TW_PRECONDITIONER_ABSORBED;
    const double wanted = absorbed || (has_levels && passes < 4.0) ? 1.0 : 1.5 * passes;
    const int64_t most =
        tw_risk_rows(risk) / tw_max(ROWS_PER_COLUMN * risk->width, LEAST_SAMPLE_ROWS);
    return (tw_sample){.every = (int64_t)fmin(wanted, (double)most),
                       .seed = (uint64_t)risk->options->seed};
}

tw_preconditioner_kind tw_partial_preconditioner(const tw_risk *risk)
{
    const tw_preconditioner_kind contrasts = TW_PRECONDITIONER_CONTRASTS;
    const bool pays =
        risk->outputs > 1 && tw_preconditioner_passes(risk, contrasts, (tw_sample){0}) < 40.0;
    return pays ? contrasts : TW_PRECONDITIONER_DIAGONAL;
}

tw_status tw_preconditioner_init(tw_preconditioner *preconditioner, tw_risk *risk,
                                 tw_preconditioner_kind kind, tw_arena *arena, tw_error *err)
{
    const int64_t size = risk->objective.size;
    const bool contrasts = kind == TW_PRECONDITIONER_CONTRASTS;
    const int64_t factors = contrasts ? risk->outputs : 1;
    const int64_t order = size / factors;

    *preconditioner = (tw_preconditioner){.risk = risk,
                                          .kind = kind,

                                          .scale = TW_NEW(arena, double, size),
                                          .diagonal = TW_NEW(arena, double, size)};
    if (kind == TW_PRECONDITIONER_DIAGONAL) {
        preconditioner->means = risk->intercept ? TW_NEW(arena, double, size) : NULL;
        return tw_arena_check(arena, err);
    }

    if (kind == TW_PRECONDITIONER_ABSORBED)
        return tw_absorbed_init(&preconditioner->absorbed, &risk->examples.x, risk->options, arena,
                                err);

    preconditioner->triangles = TW_NEW(arena, tw_triangle, factors);
    preconditioner->hessian = contrasts ? NULL : TW_NEW(arena, double, (size * size));

    if (contrasts) {
        preconditioner->rotation = TW_NEW(arena, double, (factors * factors));
        preconditioner->scratch =
            TW_NEW(arena, double, tw_max(risk->examples.x.rows, size) + 4 * factors);
    }
    TW_CHECK(tw_arena_check(arena, err));
    for (int64_t k = 0; k < factors; k++)
        TW_CHECK(tw_triangle_init(&preconditioner->triangles[k], order, arena, err));
    return TW_OK;
}

static void widen_scale(tw_preconditioner *preconditioner)
{
    const tw_objective *objective = &preconditioner->risk->objective;
    for (int64_t j = 0; j < objective->size; j++) {
        const double root =
            sqrt(preconditioner->diagonal[j] + tw_element_or(objective->penalty.l2, j, 0.0));
        if (root > preconditioner->scale[j])
            preconditioner->scale[j] = root;
    }
}

/*
 * Adding one number to a column's coefficient in every class changes no probability, so only a
 * ridge curves that way. No gradient points that way either, so it can be given any curvature.
 */
static void stiffen_common_shifts(const tw_preconditioner *preconditioner, double *matrix)
{
    const tw_risk *risk = preconditioner->risk;
    const int64_t size = risk->objective.size;

    for (int64_t j = 0; j < risk->width; j++) {
        double mean = 0.0;
        for (int64_t a = j; a < size; a += risk->width)
            mean += preconditioner->diagonal[a] / (double)risk->outputs;
        for (int64_t a = j; a < size; a += risk->width)
            for (int64_t b = a; b < size; b += risk->width)
                matrix[a * size + b] += mean / (double)risk->outputs;
    }
}

/* Factors hessian + L2 + damping * scale^2, and says whether that was positive definite. */
static bool factor_damped(tw_preconditioner *preconditioner, double damping)
{
    const tw_objective *objective = &preconditioner->risk->objective;
    const int64_t size = objective->size;
    tw_triangle *triangle = preconditioner->triangles;

    for (int64_t j = 0; j < size; j++)
        preconditioner->diagonal[j] = preconditioner->hessian[j * size + j];
    widen_scale(preconditioner);

    preconditioner->damped = damping > 0.0;
    tw_copy(size * size, preconditioner->hessian, triangle->r);
    for (int64_t j = 0; j < size; j++)
        triangle->r[j * size + j] += tw_element_or(objective->penalty.l2, j, 0.0) +
                                     damping * preconditioner->scale[j] * preconditioner->scale[j];
    if (preconditioner->risk->outputs > 1)
        stiffen_common_shifts(preconditioner, triangle->r);
    tw_triangle_factor(triangle, objective->penalty.held, LEAST_CHOLESKY_PIVOT);
    return triangle->dependent == 0;
}

static tw_status factor_by_qr(tw_preconditioner *preconditioner, tw_error *err)
{
    const tw_risk *risk = preconditioner->risk;
    const tw_penalty *penalty = &risk->objective.penalty;
    tw_triangle *triangle = preconditioner->triangles;
    double *ridge = preconditioner->diagonal;

    /* Least squares has a curvature of 2 everywhere, and is factored before any is stored. */
    const bool quadratic = tw_loss_is(risk->loss, TW_LOSS_QUADRATIC);
    const double divisor = risk->weight_sum / (quadratic ? 2.0 : 1.0);

    for (int64_t j = 0; j < risk->width; j++)
        ridge[j] = divisor * tw_element_or(penalty->l2, j, 0.0);
    TW_CHECK(tw_triangle_from_rows(
        triangle,
        &(tw_qr_job){.x = &risk->examples.x,
                     .weights = quadratic ? risk->examples.weight : risk->curvatures,
                     .ridge = ridge,
                     .held = penalty->held,
                     .tolerance = LEAST_QR_PIVOT,
                     .options = risk->options},
        err));
    tw_scale(risk->width * risk->width, 1.0 / sqrt(divisor), triangle->r);
    return TW_OK;
}

/* Where no row has curvature, as happens under Huber loss, the columns' own lengths stand in. */
static tw_status fill_missing_scales(tw_preconditioner *preconditioner, tw_error *err)
{
    const tw_risk *risk = preconditioner->risk;
    if (risk->outputs > 1)
        return TW_OK;

    tw_pass_sums(&risk->pass, risk->examples.weight, true, preconditioner->diagonal);
    TW_CHECK(tw_risk_average(risk, preconditioner->diagonal, risk->width, err));
    for (int64_t j = 0; j < risk->width; j++)
        if (preconditioner->scale[j] == 0.0)
            preconditioner->scale[j] = sqrt(preconditioner->diagonal[j]);
    return TW_OK;
}

tw_status tw_preconditioner_factor(tw_preconditioner *preconditioner, bool accurate, tw_error *err)
{
    const tw_risk *risk = preconditioner->risk;

    preconditioner->exact = true;
    const bool definite = factor_damped(preconditioner, 0.0);
    if (definite && (!accurate || tw_triangle_is_sound(preconditioner->triangles)))
        return TW_OK;

    /* Every row of a likelihood has curvature, so the trouble is in the columns. */
    if (risk->outputs == 1 && tw_loss_is(risk->loss, TW_LOSS_LIKELIHOOD) &&
        tw_qr_is_affordable(&risk->examples.x))
        return factor_by_qr(preconditioner, err);
    if (definite)
        return TW_OK;
    TW_CHECK(fill_missing_scales(preconditioner, err));
    factor_damped(preconditioner, 10.0 * LEAST_CHOLESKY_PIVOT);
    return TW_OK;
}

static tw_status refresh_full(tw_preconditioner *preconditioner, tw_sample sample, tw_error *err)
{
    tw_risk *risk = preconditioner->risk;

    if (sample.every > 1) {
        preconditioner->exact = false;
        TW_CHECK(tw_risk_hessian(risk, sample, preconditioner->hessian, err));
        /* While the risk itself is sampled, the other rows' curvatures are out of date. */
        if (factor_damped(preconditioner, 0.0) || risk->sample.every > 1)
            return TW_OK;
    }
    TW_CHECK(tw_risk_hessian(risk, (tw_sample){0}, preconditioner->hessian, err));
    return tw_preconditioner_factor(preconditioner, false, err);
}

static tw_status refresh_absorbed(tw_preconditioner *preconditioner, tw_error *err)
{
    const tw_risk *risk = preconditioner->risk;
    const tw_penalty *penalty = &risk->objective.penalty;

    /* A sample of its own would miss levels, so it takes whatever rows the risk sees. */
    preconditioner->exact = risk->sample.every <= 1;
    TW_CHECK(tw_absorbed_factor(&preconditioner->absorbed,
                                &(tw_absorbed_job){.weights = risk->curvatures,
                                                   .ridge = penalty->l2,
                                                   .held = penalty->held,
                                                   .scale = 1.0 / risk->weight_sum,
                                                   .tolerance = 0.01 * LEAST_CHOLESKY_PIVOT,
                                                   .sample = risk->sample},
                                err));
    tw_copy(risk->width, preconditioner->absorbed.diagonal, preconditioner->diagonal);
    widen_scale(preconditioner);
    return TW_OK;
}

/*
 * Sparse columns are read uncentred, and so lean on the intercept and on each other. Eliminating
 * the intercept centres them, which removes the largest and the smallest eigenvalue.
 */
static tw_status centre_diagonal(tw_preconditioner *preconditioner, tw_error *err)
{
    tw_risk *risk = preconditioner->risk;
    const tw_penalty *penalty = &risk->objective.penalty;
    double *means = preconditioner->means, *diagonal = preconditioner->diagonal;

    TW_CHECK(tw_risk_hessian_border(risk, means, err));
    for (int64_t first = 0; first < risk->objective.size; first += risk->width) {
        const double total = diagonal[first] + tw_element_or(penalty->l2, first, 0.0);
        const double reciprocal = isnormal(total) ? 1.0 / total : 0.0;
        means[first] = 0.0;
        for (int64_t j = first + 1; j < first + risk->width; j++) {
            const bool held = penalty->held && (penalty->held[j] || penalty->held[first]);
            const double mean = held ? 0.0 : means[j] * reciprocal;
            const double centred = diagonal[j] - mean * means[j];
            diagonal[j] = centred > 1e-4 * diagonal[j] ? centred : diagonal[j]; /* if constant */
            means[j] = mean;
        }
    }
    return TW_OK;
}

static void solve_diagonal(const tw_preconditioner *preconditioner, double *vector)
{
    const int64_t width = preconditioner->risk->width;

    for (int64_t first = 0; first < preconditioner->risk->objective.size; first += width) {
        const double *means = preconditioner->means ? preconditioner->means + first : NULL;
        double *own = vector + first;
        if (means)
            tw_add_scaled(width, own, -own[0], means, own);
        for (int64_t j = 0; j < width; j++)
            own[j] *= preconditioner->diagonal[first + j];
        if (means)
            own[0] -= tw_dot(width, means, own);
    }
}

static tw_status refresh_diagonal(tw_preconditioner *preconditioner, tw_error *err)
{
    tw_risk *risk = preconditioner->risk;
    const tw_penalty *penalty = &risk->objective.penalty;
    double *diagonal = preconditioner->diagonal;

    TW_CHECK(tw_risk_hessian_diagonal(risk, diagonal, err));
    widen_scale(preconditioner);
    if (preconditioner->means)
        TW_CHECK(centre_diagonal(preconditioner, err));

    /* With more columns than rows most eigenvalues equal L2, and scaling would scatter them. */
    const int64_t rows = tw_risk_rows(risk);
    const bool unscaled = tw_loss_is(risk->loss, TW_LOSS_QUADRATIC) && risk->width > 4 * rows;
    const double share = risk->width <= rows || !penalty->l2 ? 1.0 : unscaled ? 0.0 : 0.01;
    for (int64_t j = 0; j < risk->objective.size; j++) {
        const double least = 1e-8 * preconditioner->scale[j] * preconditioner->scale[j];
        const double l2 = tw_element_or(penalty->l2, j, 0.0);
        const double entry = (l2 > 0.0 ? share : fmax(share, 0.01)) * fmax(diagonal[j], least) + l2;
        diagonal[j] = entry > 0.0 ? 1.0 / entry : 1.0;
    }
    return TW_OK;
}

tw_status tw_preconditioner_refresh(tw_preconditioner *preconditioner, tw_sample sample,
                                    tw_error *err)
{
    if (preconditioner->kind == TW_PRECONDITIONER_FULL)
        return refresh_full(preconditioner, sample, err);
    if (preconditioner->kind == TW_PRECONDITIONER_ABSORBED)
        return refresh_absorbed(preconditioner, err);
    if (preconditioner->kind == TW_PRECONDITIONER_DIAGONAL)
        return refresh_diagonal(preconditioner, err);
    TW_CHECK(tw_contrasts_refresh(preconditioner, err));
    widen_scale(preconditioner);
    return TW_OK;
}

void tw_precondition(void *context, double *vector)
{
    tw_preconditioner *preconditioner = context;
    const tw_objective *objective = &preconditioner->risk->objective;

    if (preconditioner->kind == TW_PRECONDITIONER_FULL)
        tw_triangle_solve(preconditioner->triangles, vector);
    else if (preconditioner->kind == TW_PRECONDITIONER_ABSORBED)
        tw_absorbed_solve(&preconditioner->absorbed, vector);
    else if (preconditioner->kind == TW_PRECONDITIONER_CONTRASTS)
        tw_contrasts_solve(preconditioner, vector);
    else
        solve_diagonal(preconditioner, vector);

    for (int64_t j = 0; objective->penalty.held && j < objective->size; j++)
        if (objective->penalty.held[j])
            vector[j] = 0.0;
}
