#include "model/huber.h"

#include <math.h>

#include "base/vector.h"
#include "matrix/moments.h"
#include "model/baseline.h"
#include "model/collinear.h"
#include "model/method.h"
#include "solver/screening.h"

/* At this many deviations the fit is 95% as efficient as least squares on normal noise. */
static const double SCALES = 1.345;

enum { MOST_ROUNDS = 30 };

/* Where most residuals are zero the median of their sizes is too, and their mean stands in. */
static tw_status measure_delta(const tw_examples *examples, const double *scores, double *delta,
                               tw_error *err)
{
    double scale = 0.0;
    double mean = 0.0;

    TW_CHECK(tw_robust_scale(examples, scores, &scale, err));
    for (int64_t i = 0; i < examples->x.rows; i++)
        if (tw_element_or(examples->weight, i, 1.0) > 0.0)
            mean += tw_element_or(examples->weight, i, 1.0) * fabs(examples->y[i] - scores[i]);
    mean = tw_cluster_sum(examples->x.cluster, mean);
    mean /= tw_weight_sum(examples);
    *delta = SCALES * (scale > 1e-6 * mean ? scale : isnormal(mean) ? mean : 1.0);
    return TW_OK;
}

/* The scale depends on the fit and the fit on the scale, so they take turns until it settles. */
tw_status tw_settle_delta(tw_fitting *fitting, const double *scores, tw_refit refit, void *context,
                          tw_error *err)
{
    const tw_examples *examples = &fitting->design.examples;
    double *delta = &fitting->loss.parameter;

    TW_CHECK(measure_delta(examples, scores, delta, err));
    const double first = *delta;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        double next = 0.0;
        TW_CHECK(refit(context, err));
        TW_CHECK(measure_delta(examples, scores, &next, err));
        if (!(next > 1e-9 * first))
            break; /* a perfect fit, or none at all */
        const bool settled = fabs(next - *delta) <= 1e-3 * next;
        *delta = next;
        if (settled)
            break;
    }

    fitting->model->info.loss_parameter = *delta;
    tw_notes_add(&fitting->model->notes, "delta",
                 "delta is %.6g, which is %g robust scales of the residuals; --delta sets another",
                 *delta, SCALES);
    return tw_fitting_set_baseline(fitting, err);
}

static tw_status refit_linear(void *context, tw_error *err)
{
    tw_status status = TW_OK;
    tw_linear *linear = context;
    tw_risk *risk = &linear->risk;
    tw_run run = {.objective = &risk->objective,
                  .options = risk->options,
                  .parameters = linear->parameters,
                  .warm = risk->objective.evaluations > 0};
    const tw_solver *solver = NULL;

    TW_TRY(tw_choose_solver(risk, "auto", &solver, err));
    TW_TRY(tw_solve(solver, &run, err));
done:
    tw_arena_free(&run.arena);
    return status;
}

tw_status tw_choose_delta(tw_fitting *fitting, tw_strengths strengths, tw_error *err)
{
    tw_status status = TW_OK;
    tw_model *model = fitting->model;
    tw_options options = fitting->options;
    tw_linear linear;

    options.tol = options.step_tol = NAN;
    options.max_iter = -1;
    TW_TRY(tw_linear_init(&linear,
                          &(tw_linear_request){.examples = &fitting->design.examples,
                                               .loss = &fitting->loss,
                                               .options = &options,
                                               .plan = model->plan,
                                               .standardize = strengths.standardize},
                          err));
    TW_TRY(tw_linear_set_penalty(&linear, strengths.l1, strengths.l2, err));
    tw_linear_start_flat(&linear, model->baseline);
    tw_risk_scores(&linear.risk, linear.parameters, linear.risk.scores);
    TW_TRY(tw_settle_delta(fitting, linear.risk.scores, refit_linear, &linear, err));
done:
    tw_linear_free(&linear);
    return status;
}

static tw_status take_shortcut(void *context, tw_run *run, tw_error *err)
{
    enum { PATIENCE = 12 };
    tw_risk *risk = tw_risk_of(run->objective);
    if (run->finished || run->iteration != PATIENCE || risk->width > TW_MOST_CHECKED_COLUMNS ||
        risk->examples.x.cluster)
        return TW_OK;

    /* The interior-point method sees only the slopes far from the kink. */
    tw_kinked_result result = {.parameters =
                                   TW_COPY(&run->arena, double, run->parameters, risk->width),
                               .slopes = TW_NEW(&run->arena, double, risk->examples.x.rows)};
    double value = 0.0;
    TW_CHECK(tw_arena_check(&run->arena, err));
    TW_CHECK(tw_solve_kinked(risk, &result, err));
    TW_CHECK(tw_objective_evaluate(run->objective, result.parameters, &value, run->gradient, err));
    if (value < run->value)
        tw_copy(risk->width, result.parameters, run->parameters);
    run->successor = *(const tw_solver **)context;
    run->warm = true;
    return TW_OK;
}

tw_observer tw_huber_shortcut(const tw_solver **solver)
{
    return (tw_observer){take_shortcut, solver};
}
