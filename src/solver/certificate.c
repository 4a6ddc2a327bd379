#include "solver/certificate.h"

#include <math.h>

#include "base/vector.h"
#include "objective/gap.h"

/* What the rows add to the gap: each one's slack in Fenchel's inequality. */
static double row_gap(const tw_risk *risk, const double *slopes)
{
    const tw_examples *examples = &risk->examples;
    double gap = 0.0;

    for (int64_t i = 0; i < examples->x.rows; i++) {
        const double share = tw_risk_share(risk, i);
        const tw_kink kink = risk->loss->type->kink(risk->loss, examples->y[i]);
        const double r = risk->scores[i] - kink.knot;

        if (share > 0.0)
            gap += share * r * ((r > 0.0 ? kink.most : kink.least) - slopes[i]);
    }
    return gap;
}

void tw_subgradient(const tw_risk *risk, const double *slopes, const double *parameters,
                    double *scratch, double *gradient)
{
    const tw_penalty *penalty = &risk->objective.penalty;

    for (int64_t i = 0; i < risk->examples.x.rows; i++)
        scratch[i] = tw_risk_share(risk, i) * slopes[i];
    tw_pass_sums(&risk->pass, scratch, false, gradient);
    for (int64_t j = 0; j < risk->width; j++)
        gradient[j] = penalty->held && penalty->held[j]
                          ? 0.0
                          : gradient[j] + tw_element_or(penalty->l2, j, 0.0) * parameters[j];
}

double tw_excess_slope(const tw_penalty *penalty, const double *parameters, const double *gradient,
                       int64_t j)
{
    if (tw_penalty_is_smooth(penalty))
        return fabs(gradient[j]);

    const tw_penalty own = {.l1 = penalty->l1 ? penalty->l1 + j : NULL,
                            .lower = penalty->lower ? penalty->lower + j : NULL,
                            .upper = penalty->upper ? penalty->upper + j : NULL};
    return tw_gradient_norm(&own, 1, parameters + j, gradient + j);
}

void tw_certify(tw_run *run, const double *slopes, double *scratch)
{
    const tw_risk *risk = tw_risk_of(run->objective);
    const tw_penalty *penalty = &run->objective->penalty;
    double gap = 0.0;

    if (!tw_loss_is(risk->loss, TW_LOSS_SMOOTH)) {
        gap = row_gap(risk, slopes);
        tw_subgradient(risk, slopes, run->parameters, scratch, run->gradient);
    }

    /* A parameter that no ridge holds is taken to be wrong by no more than its own size. */
    const double common =
        tw_penalty_is_smooth(penalty) ? tw_risk_common_strength(risk, penalty->l2) : NAN;
    const int64_t unlike = common > 0.0 ? risk->intercept : risk->width;
    if (common > 0.0)
        gap += tw_dot(risk->width - unlike, run->gradient + unlike, run->gradient + unlike) /
               (2.0 * common);
    for (int64_t j = 0; j < unlike; j++) {
        const double slope = tw_excess_slope(penalty, run->parameters, run->gradient, j);
        const double l2 = tw_element_or(penalty->l2, j, 0.0);
        gap += slope * (l2 > 0.0 ? slope / (2.0 * l2) : fabs(run->parameters[j]));
    }
    run->gap = gap;
}

static bool has_free_coefficient(const tw_risk *risk)
{
    const tw_penalty *penalty = &risk->objective.penalty;

    for (int64_t j = risk->intercept; j < risk->width; j++)
        if (tw_element_or(penalty->l1, j, 0.0) + tw_element_or(penalty->l2, j, 0.0) == 0.0 &&
            !(penalty->held && penalty->held[j]))
            return true;
    return false;
}

tw_status tw_bound_gap(tw_run *run, const double *slopes, tw_error *err)
{
    const tw_risk *risk = tw_risk_of(run->objective);
    const bool smooth = tw_loss_is(risk->loss, TW_LOSS_SMOOTH);
    const tw_gap_request request = {run->parameters, run->value, run->gradient,
                                    .row_slopes = smooth ? NULL : slopes};

    if (run->outcome == TW_CONVERGED && (smooth || has_free_coefficient(risk)))
        return TW_OK;
    return tw_duality_gap(risk, request, &run->gap, err);
}
