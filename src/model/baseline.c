#include "model/baseline.h"

#include <math.h>

#include "base/quantile.h"
#include "base/vector.h"
#include "matrix/moments.h"
#include "objective/risk.h"

static double weighted_mean(const tw_examples *examples, const double *values)
{
    const int64_t rows = examples->x.rows;
    const double sum =
        examples->weight ? tw_dot(rows, examples->weight, values) : tw_sum(rows, values);
    const double total = tw_weight_sum(examples);
    return tw_cluster_sum(examples->x.cluster, sum) / total;
}

static void log_class_shares(const tw_examples *examples, int64_t classes, double *intercepts)
{
    const double total = tw_weight_sum(examples);

    tw_zero(classes, intercepts);
    for (int64_t i = 0; i < examples->x.rows; i++)
        intercepts[(int64_t)examples->y[i]] += tw_element_or(examples->weight, i, 1.0);
    tw_cluster_add(examples->x.cluster, intercepts, classes, NULL);
    for (int64_t k = 0; k < classes; k++)
        intercepts[k] = log(fmax(intercepts[k] / total, 1e-30)); /* a class may have no weight */

    const double mean = tw_sum(classes, intercepts) / (double)classes;
    for (int64_t k = 0; k < classes; k++)
        intercepts[k] -= mean;
}

typedef struct probe {
    double at, slope;
} probe;

static tw_status take_slope(tw_risk *risk, double at, probe *found, tw_error *err)
{
    double value = 0.0;
    found->at = at;
    TW_CHECK(tw_objective_evaluate(&risk->objective, &at, &value, &found->slope, err));
    if (!isfinite(value))
        found->slope = NAN;
    return TW_OK;
}

/* Strides downhill until the slope changes sign, then closes in by the Illinois method. */
static tw_status find_level_point(tw_risk *risk, double *intercept, tw_error *err)
{
    enum { MOST_STRIDES = 40, MOST_STEPS = 200 };
    probe old;
    TW_CHECK(take_slope(risk, *intercept, &old, err));
    probe new = old;

    double stride = copysign(0.5, -old.slope);
    for (int i = 0; i<MOST_STRIDES &&new.slope * old.slope> 0.0; i++) {
        old = new;
        TW_CHECK(take_slope(risk, old.at + stride, &new, err));
        stride *= isnan(new.slope) ? 0.25 : 3.0;
        if (isnan(new.slope))
            new = old;
    }
    if (!(new.slope *old.slope <= 0.0))
        return TW_OK; /* there is no minimum to find: the fit itself will say so */

    for (int i = 0; i < MOST_STEPS && new.slope != 0.0; i++) {
        const double share = new.slope / (new.slope - old.slope);
        const double next = new.at + (isnormal(share) ? share : 0.5) * (old.at - new.at);
        if (fabs(next - new.at) <= 1e-13 * fabs(next))
            break;
        const probe last = new;
        TW_CHECK(take_slope(risk, next, &new, err));
        if (new.slope * last.slope < 0.0)
            old = last;
        else
            old.slope *= 0.5;
    }
    *intercept = new.at;
    return TW_OK;
}

static tw_status refine(const tw_examples *examples, const tw_loss *loss, const tw_options *options,
                        double *intercept, tw_error *err)
{
    tw_status status = TW_OK;
    tw_examples featureless = *examples;
    tw_risk risk;
    probe first;

    featureless.x = tw_matrix_of(&examples->x, 0, 0, NULL);
    TW_TRY(tw_risk_init(
        &risk,
        &(tw_risk_request){
            .examples = &featureless, .loss = loss, .options = options, .intercept = true},
        err));
    /* A loss such as pred - y log(pred) has no value at zero. */
    TW_TRY(take_slope(&risk, *intercept, &first, err));
    if (!isfinite(first.slope))
        *intercept = weighted_mean(examples, examples->y);
    TW_TRY(find_level_point(&risk, intercept, err));
done:
    tw_risk_free(&risk);
    return status;
}

/* The quantile of the errors y - score, or of their sizes. NULL scores are zero. */
static tw_status quantile_of_errors(const tw_examples *examples, const double *scores, bool sizes,
                                    double share, double *quantile, tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    double *errors = TW_NEW(&arena, double, examples->x.rows);

    TW_TRY(tw_arena_check(&arena, err));
    for (int64_t i = 0; i < examples->x.rows; i++) {
        const double error = examples->y[i] - tw_element_or(scores, i, 0.0);
        errors[i] = sizes ? fabs(error) : error;
    }
    TW_TRY(tw_cluster_quantile(examples->x.cluster, errors, examples->weight, examples->x.rows,
                               share, quantile, err));
done:
    tw_arena_free(&arena);
    return status;
}

tw_status tw_error_quantile(const tw_examples *examples, const double *scores, double share,
                            double *quantile, tw_error *err)
{
    return quantile_of_errors(examples, scores, true, share, quantile, err);
}

tw_status tw_robust_scale(const tw_examples *examples, const double *scores, double *scale,
                          tw_error *err)
{
    static const double NORMAL_QUARTILE = 0.6744897501960817;

    TW_CHECK(tw_error_quantile(examples, scores, 0.5, scale, err));
    *scale /= NORMAL_QUARTILE;
    return TW_OK;
}

static tw_status fit_likelihood(const tw_examples *examples, const tw_loss *loss,
                                const tw_options *options, double *intercept, tw_error *err)
{
    const tw_link link = loss->type->link;
    const double mean = weighted_mean(examples, examples->y);

    const bool one_class =
        link != TW_LINK_IDENTITY && (mean == 0.0 || (link == TW_LINK_LOGIT && mean == 1.0));

    *intercept = 0.0;
    if (one_class && options->as_given && options->epochs > 0)
        return TW_OK; /* a fixed budget needs no optimum */
    if (one_class)
        return TW_FAIL(err, TW_ERROR_DATA,
                       "the target is %g in every row that counts, which is one "
                       "class: the %s loss has no finite optimum",
                       mean, loss->type->name);
    *intercept = link == TW_LINK_LOG     ? log(mean)
                 : link == TW_LINK_LOGIT ? log(mean / (1.0 - mean))
                                         : mean;
    if (!examples->offset)
        return TW_OK;
    *intercept -= weighted_mean(examples, examples->offset);
    return link == TW_LINK_IDENTITY ? TW_OK : refine(examples, loss, options, intercept, err);
}

tw_status tw_fit_baseline(const tw_examples *examples, const tw_loss *loss,
                          const tw_options *options, double *intercepts, tw_error *err)
{
    const tw_link link = loss->type->link;

    if (link == TW_LINK_SOFTMAX) {
        log_class_shares(examples, loss->outputs, intercepts);
        return TW_OK;
    }
    if (tw_loss_is(loss, TW_LOSS_LIKELIHOOD))
        return fit_likelihood(examples, loss, options, intercepts, err);

    const bool smooth = tw_loss_is(loss, TW_LOSS_SMOOTH);
    *intercepts = 0.0;
    if (link == TW_LINK_MARGIN) {
        const double balance = 2.0 * weighted_mean(examples, examples->y) - 1.0;
        *intercepts = smooth ? balance : (double)((balance > 0.0) - (balance < 0.0));
        if (!examples->offset)
            return TW_OK;
    } else if (loss->type->kink) {
        const tw_kink kink = loss->type->kink(loss, 0.0);
        const double share = smooth ? 0.5 : -kink.least / (kink.most - kink.least);
        TW_CHECK(quantile_of_errors(examples, examples->offset, false, share, intercepts, err));
        if (!smooth || isnan(loss->parameter))
            return TW_OK;
    }
    return refine(examples, loss, options, intercepts, err);
}
