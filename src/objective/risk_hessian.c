/* Second derivatives of the risk. For softmax, a row's are diag(p) - p p' in its probabilities. */
#include "base/vector.h"
#include "objective/risk.h"

tw_status tw_risk_average(const tw_risk *risk, double *sums, int64_t count, tw_error *err)
{
    tw_scale(count, 1.0 / risk->weight_sum, sums);
    return tw_cluster_check(risk->examples.x.cluster, err);
}

double tw_risk_mean_curvature(const tw_risk *risk)
{
    const tw_matrix *x = &risk->examples.x;
    return tw_cluster_sum(x->cluster, tw_sum(x->rows, risk->curvatures)) / risk->weight_sum;
}

double tw_risk_hessian_passes(const tw_risk *risk)
{
    const double pairs = (double)tw_max(risk->outputs * (risk->outputs - 1) / 2, 1);
    return pairs * tw_gram_work(&risk->examples.x) / risk->pass.work;
}

tw_status tw_risk_gram(tw_risk *risk, const double *weights, tw_sample sample, double *gram,
                       tw_error *err)
{
    if (!risk->gram.x)
        TW_CHECK(tw_gram_init(&risk->gram, &risk->examples.x, risk->options, &risk->arena, err));
    TW_CHECK(tw_gram_compute(&risk->gram, weights, sample, gram, err));
    return tw_risk_average(risk, gram, risk->width * risk->width, err);
}

static void add_block(const tw_risk *risk, int64_t k, int64_t l, double sign, double *hessian)
{
    const int64_t width = risk->width;
    for (int64_t j = 0; j < width; j++) {
        double *row = hessian + (k * width + j) * risk->objective.size + l * width;
        tw_add_scaled(width, row, sign, risk->gram_block + j * width, row);
    }
}

/* Sets the weights of the sample's rows for the Gram matrix of two classes. */
static void weigh_pair(const tw_risk *risk, int64_t k, int64_t l, tw_sample sample)
{
    const int64_t rows = risk->examples.x.rows;
    const tw_tiles runs = tw_tiles_of(rows, TW_SAMPLE_RUN, sample, 0, 1);

    for (int64_t number = 0; number < runs.share.end; number++) {
        const tw_range run = tw_tile_at(&runs, number);
        for (int64_t i = run.begin; i < run.end; i++)
            risk->gram_weights[i] = tw_element_or(risk->examples.weight, i, 1.0) *
                                    risk->curvatures[k * rows + i] * risk->curvatures[l * rows + i];
    }
}

/* diag(p) - p p' is the sum over pairs of p_k p_l (e_k - e_l)(e_k - e_l)', where nothing cancels.
 */
static tw_status softmax_hessian(tw_risk *risk, tw_sample sample, double *hessian, tw_error *err)
{
    const int64_t rows = risk->examples.x.rows;

    if (!risk->gram_weights) {
        risk->gram_weights = TW_NEW(&risk->arena, double, rows);
        risk->gram_block = TW_NEW(&risk->arena, double, risk->width * risk->width);
    }
    TW_CHECK(tw_arena_check(&risk->arena, err));

    tw_zero(risk->objective.size * risk->objective.size, hessian);
    for (int64_t k = 0; k < risk->outputs; k++) {
        for (int64_t l = k + 1; l < risk->outputs; l++) {
            weigh_pair(risk, k, l, sample);
            TW_CHECK(tw_risk_gram(risk, risk->gram_weights, sample, risk->gram_block, err));
            add_block(risk, k, k, 1.0, hessian);
            add_block(risk, l, l, 1.0, hessian);
            add_block(risk, k, l, -1.0, hessian);
            add_block(risk, l, k, -1.0, hessian);
        }
    }
    return TW_OK;
}

void tw_thin_rows(int64_t rows, double share, tw_random *random, double *weights)
{
    const double light = tw_sum(rows, weights) / (share * (double)rows);

    for (int64_t i = 0; share < 1.0 && i < rows; i++) {
        const bool kept = tw_random_uniform(random) * light < weights[i];
        weights[i] = (weights[i] < light ? light : weights[i]) * kept;
    }
}

/* Whether an even sample would be worth under half its rows, as it is when a class is rare. */
static bool curvature_is_uneven(const tw_risk *risk)
{
    const tw_matrix *x = &risk->examples.x;
    const double sum = tw_risk_mean_curvature(risk) * risk->weight_sum;
    const double squares =
        tw_cluster_sum(x->cluster, tw_dot(x->rows, risk->curvatures, risk->curvatures));

    return squares * (double)tw_all_rows(x) > 2.0 * sum * sum && sum > 0.0;
}

tw_status tw_risk_hessian(tw_risk *risk, tw_sample sample, double *hessian, tw_error *err)
{
    const int64_t rows = risk->examples.x.rows;

    if (risk->outputs > 1)
        return softmax_hessian(risk, sample, hessian, err);
    if (sample.every <= 1 || risk->sample.every > 1 || !tw_loss_is(risk->loss, TW_LOSS_CONVEX) ||
        !curvature_is_uneven(risk))
        return tw_risk_gram(risk, risk->curvatures, sample, hessian, err);

    if (!risk->gram_weights)
        risk->gram_weights = TW_NEW(&risk->arena, double, rows);
    TW_CHECK(tw_arena_check(&risk->arena, err));
    tw_copy(rows, risk->curvatures, risk->gram_weights);
    tw_thin_rows(rows, 1.0 / tw_sample_factor(sample), &(tw_random){sample.seed},
                 risk->gram_weights);
    return tw_risk_gram(risk, risk->gram_weights, (tw_sample){0}, hessian, err);
}

static double apply_curvature(void *context, const tw_tile *tile)
{
    const double *curvatures = ((const tw_risk *)context)->curvatures + tile->rows.begin;
    for (int64_t i = 0; i < tile->rows.end - tile->rows.begin; i++)
        tile->scores[i] *=
            curvatures[i] > 0.0 ? curvatures[i] : 0.0; /* as the Gram matrix has it */
    return 0.0;
}

static double apply_softmax_curvature(void *context, const tw_tile *tile)
{
    const tw_risk *risk = context;
    const int64_t first = tile->rows.begin;
    const int64_t count = tile->rows.end - first;
    double mean[TW_MOST_TILE_ROWS];

    tw_zero(count, mean);
    for (int64_t k = 0; k < risk->outputs; k++) {
        const double *p = risk->curvatures + k * risk->examples.x.rows + first;
        for (int64_t i = 0; i < count; i++)
            mean[i] += p[i] * tile->scores[k * tile->stride + i];
    }
    for (int64_t k = 0; k < risk->outputs; k++) {
        const double *p = risk->curvatures + k * risk->examples.x.rows + first;
        double *scores = tile->scores + k * tile->stride;
        for (int64_t i = 0; i < count; i++)
            scores[i] =
                tw_element_or(risk->examples.weight, first + i, 1.0) * p[i] * (scores[i] - mean[i]);
    }
    return 0.0;
}

tw_status tw_risk_hessian_times(tw_risk *risk, const double *vector, double *product, tw_error *err)
{
    tw_pass_run(&risk->pass, &(tw_pass_job){.coef = vector,
                                            .step = risk->outputs > 1 ? apply_softmax_curvature
                                                                      : apply_curvature,
                                            .context = risk,
                                            .sums = product});
    risk->objective.evaluations++;
    return tw_risk_average(risk, product, risk->objective.size, err);
}

static double load_curvature(void *context, const tw_tile *tile)
{
    const tw_risk *risk = context;

    for (int64_t k = 0; k < risk->outputs; k++) {
        const double *kept = risk->curvatures + k * risk->examples.x.rows;
        double *out = tile->scores + k * tile->stride;
        for (int64_t i = tile->rows.begin; i < tile->rows.end; i++)
            *out++ = risk->outputs > 1
                         ? tw_element_or(risk->examples.weight, i, 1.0) * kept[i] * (1.0 - kept[i])
                     : kept[i] > 0.0 ? kept[i]
                                     : 0.0;
    }
    return 0.0;
}

tw_status tw_risk_hessian_diagonal(tw_risk *risk, double *diagonal, tw_error *err)
{
    tw_pass_run(
        &risk->pass,
        &(tw_pass_job){.step = load_curvature, .context = risk, .sums = diagonal, .squares = true});
    return tw_risk_average(risk, diagonal, risk->objective.size, err);
}

tw_status tw_risk_hessian_border(tw_risk *risk, double *border, tw_error *err)
{
    tw_pass_run(&risk->pass,
                &(tw_pass_job){.step = load_curvature, .context = risk, .sums = border});
    return tw_risk_average(risk, border, risk->objective.size, err);
}
