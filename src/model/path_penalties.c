/* Which penalties a path visits. */
#include <inttypes.h>
#include <math.h>

#include "base/vector.h"
#include "model/path.h"

enum { L1_VALUES = 100, L2_VALUES = 30, L2_VALUES_BESIDE_L1 = 5 };

/* The last penalty over the first. With more columns than rows, a small L1 only fits the noise. */
static const double L1_RATIO = 1e-4, WIDE_L1_RATIO = 1e-2, L2_RATIO = 1e-6;

/* The best ridge is near curvature x columns / rows, times the ratio of noise to signal. */
static const double MOST_NOISE_TO_SIGNAL = 1e3;

/* So many times the largest slope is an L1 that nothing overcomes. */
static const double OVERWHELMING = 1e6;

bool tw_has_default_l1(const tw_options *options)
{
    return options->l1.cv || (!options->l1.count && options->l2.count <= 1 && !options->l2.cv);
}

tw_status tw_check_path_options(const tw_options *options, tw_error *err)
{
    const int64_t l1s = options->l1.count;
    const int64_t l2s = options->l2.count;

    if ((options->l1.cv && l2s > 1) || (options->l2.cv && l1s > 1))
        return TW_FAIL(err, TW_ERROR_USAGE, "beside --%s cv, --%s takes one number or cv",
                       options->l1.cv ? "l1" : "l2", options->l1.cv ? "l2" : "l1");
    if (l1s > 1 && l2s > 1 && l1s != l2s)
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "--l1 lists %" PRId64 " values and --l2 lists %" PRId64
                       "; a path takes them in pairs, so give as many of each, or just one",
                       l1s, l2s);
    if (!tw_has_default_l1(options) && !options->l2.cv &&
        (options->path_length > 0 || !isnan(options->path_ratio)))
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "--path-length and --path-ratio have no effect on listed penalties");
    return TW_OK;
}

/* What the model with nothing but its intercept says of the penalties that matter. */
typedef struct survey {
    double largest_l1; /* NaN if the loss is not finite */
    double curvature;
    bool has_free; /* some coefficient is not zero even under the largest L1 */
} survey;

static double typical_curvature(const tw_risk *risk, double value)
{
    if (risk->outputs > 1)
        return 1.0 / (double)risk->outputs;

    /* A kinked loss has slopes of about 1, and turns over the length of a typical residual. */
    const double mean = tw_loss_is(risk->loss, TW_LOSS_SMOOTH) ? tw_risk_mean_curvature(risk) : 0.0;
    return mean > 0.0 ? mean : value > 0.0 ? 0.5 / value : 1.0;
}

/* A row on its kink may have any slope between two. These rows take up what the others leave. */
static tw_status share_kinks(const tw_risk *risk, double *gradient, tw_arena *arena, tw_error *err)
{
    const tw_examples *examples = &risk->examples;
    const int64_t rows = examples->x.rows;
    double *slopes = TW_NEW(arena, double, rows);
    double *tied = TW_NEW(arena, double, rows);
    TW_CHECK(tw_arena_check(arena, err));

    tw_risk_at_scores(risk, risk->scores, slopes, NULL);
    for (int64_t i = 0; i < rows; i++) {
        const double knot = risk->loss->type->kink(risk->loss, examples->y[i]).knot;
        if (fabs(risk->scores[i] - knot) <= 1e-9 * fabs(knot)) {
            tied[i] = tw_element_or(examples->weight, i, 1.0);
            slopes[i] = 0.0;
        }
    }
    if (risk->intercept && tw_sum(rows, tied) > 0.0)
        tw_add_scaled(rows, slopes, -tw_sum(rows, slopes) / tw_sum(rows, tied), tied, slopes);

    /* At the threshold itself, zero is only one end of a range of optima. */
    tw_scale(rows, 1.001 / risk->weight_sum, slopes);
    tw_pass_sums(&risk->pass, slopes, false, gradient);
    return TW_OK;
}

static tw_status take_survey(tw_linear *linear, double *gradient, survey *found, tw_error *err)
{
    tw_risk *risk = &linear->risk;
    const tw_penalty *bounds = &risk->objective.penalty;
    double value = 0.0;

    TW_CHECK(tw_linear_set_penalty(linear, 0.0, 0.0, err));
    TW_CHECK(tw_objective_evaluate(&risk->objective, linear->parameters, &value, gradient, err));
    if (!tw_loss_is(risk->loss, TW_LOSS_SMOOTH) && risk->loss->type->kink)
        TW_CHECK(share_kinks(risk, gradient, &linear->arena, err));
    *found = (survey){.curvature = typical_curvature(risk, value)};

    for (int64_t j = 0; j < risk->objective.size; j++) {
        const double factor = linear->l1_factor[j % risk->width];
        const double lower = tw_element_or(bounds->lower, j, -INFINITY);
        const double upper = tw_element_or(bounds->upper, j, INFINITY);
        const bool is_intercept = risk->intercept && j % risk->width == 0;

        found->has_free |=
            is_intercept ? factor > 0.0 : factor == 0.0 || lower > 0.0 || upper < 0.0;
        if (factor > 0.0 && (gradient[j] > 0.0 ? lower < 0.0 : upper > 0.0))
            found->largest_l1 = fmax(found->largest_l1, fabs(gradient[j]) / factor);
    }
    if (!isfinite(value + tw_sum(risk->objective.size, gradient)))
        found->largest_l1 = NAN;
    return TW_OK;
}

/* Columns that no L1 holds at zero are fitted first, and the others' slopes taken there. */
static tw_status survey_null_model(tw_fitting *fitting, double l2, survey *found, tw_error *err)
{
    tw_linear *linear = &fitting->linear;
    double *gradient = TW_NEW(&fitting->arena, double, linear->risk.objective.size);

    TW_CHECK(tw_arena_check(&fitting->arena, err));
    TW_CHECK(take_survey(linear, gradient, found, err));
    if (!found->has_free || isnan(found->largest_l1) || !tw_has_default_l1(&fitting->options))
        return TW_OK;

    double l1 = OVERWHELMING * (found->largest_l1 > 0.0 ? found->largest_l1 : 1.0);
    tw_walk walk = {.fitting = fitting, .penalties = {.length = 1, .l1 = &l1, .l2 = &l2}};
    TW_CHECK(tw_walk_path(&walk, err));
    TW_CHECK(take_survey(linear, gradient, found, err));
    if (walk.reached == 0)
        found->largest_l1 = NAN;
    return TW_OK;
}

/* Values from `first` down to `ratio` times that, or else the listed ones, or else 0. */
typedef struct series {
    int64_t count;
    const double *listed;
    double first, ratio;
} series;

static double series_at(series values, int64_t index)
{
    if (values.listed)
        return values.listed[values.count > 1 ? index : 0];
    return values.first * pow(values.ratio, (double)index / (double)tw_max(values.count - 1, 1));
}

static series listed_series(tw_numbers numbers)
{
    return (series){tw_max(numbers.count, 1), numbers.count ? numbers.values : NULL, 0.0, 1.0};
}

static series asked_series(const tw_options *options, int64_t count, double first, double ratio)
{
    return (series){options->path_length > 0 ? options->path_length : count, NULL, first,
                    isnan(options->path_ratio) ? ratio : options->path_ratio};
}

tw_status tw_choose_penalties(tw_fitting *fitting, tw_penalties *penalties, tw_error *err)
{
    const tw_options *options = &fitting->options;
    const tw_model_info *info = &fitting->model->info;
    const bool crossed = options->l1.cv && options->l2.cv;
    series l1 = listed_series(options->l1);
    series l2 = listed_series(options->l2);
    survey found = {0};

    penalties->length = 0;
    if (tw_has_default_l1(options) || options->l2.cv || options->cv > 0)
        TW_CHECK(survey_null_model(fitting, series_at(l2, 0), &found, err));
    if (isnan(found.largest_l1))
        return TW_OK;

    const double largest_l2 = MOST_NOISE_TO_SIGNAL * found.curvature *
                              (double)tw_max(info->features, 1) / info->weight_sum;
    if (tw_has_default_l1(options))
        l1 = asked_series(options, L1_VALUES, found.largest_l1 > 0.0 ? found.largest_l1 : 1.0,
                          info->features > info->rows_used ? WIDE_L1_RATIO : L1_RATIO);
    if (crossed)
        l2 = (series){L2_VALUES_BESIDE_L1, NULL, 0.01 * largest_l2, 100.0 * L2_RATIO};
    else if (options->l2.cv)
        l2 = asked_series(options, L2_VALUES, largest_l2, L2_RATIO);

    penalties->length = crossed ? l1.count * l2.count : tw_max(l1.count, l2.count);
    penalties->l1 = TW_NEW(&fitting->model->arena, double, penalties->length);
    penalties->l2 = TW_NEW(&fitting->model->arena, double, penalties->length);
    TW_CHECK(tw_arena_check(&fitting->model->arena, err));
    for (int64_t i = 0; i < penalties->length; i++) {
        penalties->l1[i] = series_at(l1, crossed ? i % l1.count : i);
        penalties->l2[i] = series_at(l2, crossed ? i / l1.count : i);
    }
    return TW_OK;
}
