#include "model/huber.h"

#include <math.h>

#include "base/vector.h"
#include "model/baseline.h"
#include "model/method.h"

/* At this many deviations the fit is 95% as efficient as least squares on normal noise. */
static const double SCALES = 1.345;

enum { MOST_ROUNDS = 30 };

/* Where most residuals are zero the median of their sizes is too, and their mean stands in. */
static tw_status measure_delta(const tw_risk *risk, double *delta, tw_error *err)
{
    const tw_examples *examples = &risk->examples;
    double scale = 0.0;
    double mean = 0.0;

    TW_CHECK(tw_robust_scale(examples, risk->scores, &scale, err));
    for (int64_t i = 0; i < examples->x.rows; i++)
        mean += tw_element_or(examples->weight, i, 1.0) * fabs(examples->y[i] - risk->scores[i]);
    mean /= risk->weight_sum;
    *delta = SCALES * (scale > 1e-6 * mean ? scale : mean > 0.0 ? mean : 1.0);
    return TW_OK;
}

static tw_status refit(tw_linear *linear, const tw_options *options, bool warm, tw_error *err)
{
    tw_status status = TW_OK;
    tw_run run = {.objective = &linear->risk.objective,
                  .options = options,
                  .parameters = linear->parameters,
                  .warm = warm};
    const tw_solver *solver = NULL;

    TW_TRY(tw_choose_solver(&linear->risk, "auto", &solver, err));
    TW_TRY(tw_solve(solver, &run, err));
done:
    tw_arena_free(&run.arena);
    return status;
}

/* The scale depends on the fit and the fit on the scale, so they take turns until it settles. */
static tw_status settle_delta(tw_linear *linear, tw_loss *loss, const double *median, tw_error *err)
{
    tw_risk *risk = &linear->risk;

    tw_linear_start_flat(linear, median);
    tw_risk_scores(risk, linear->parameters, risk->scores);
    TW_CHECK(measure_delta(risk, &loss->parameter, err));

    const double first = loss->parameter;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        double delta = 0.0;
        TW_CHECK(refit(linear, risk->options, round > 0, err));
        TW_CHECK(measure_delta(risk, &delta, err));
        if (!(delta > 1e-9 * first))
            break; /* a perfect fit, or none at all */
        const bool settled = fabs(delta - loss->parameter) <= 1e-3 * delta;
        loss->parameter = delta;
        if (settled)
            break;
    }
    return TW_OK;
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
    TW_TRY(settle_delta(&linear, &fitting->loss, model->baseline, err));

    model->info.loss_parameter = fitting->loss.parameter;
    tw_notes_add(&model->notes, "delta",
                 "delta is %.6g, which is %g robust scales of the residuals; "
                 "--delta sets another",
                 fitting->loss.parameter, SCALES);
    TW_TRY(tw_fitting_set_baseline(fitting, err));
done:
    tw_linear_free(&linear);
    return status;
}
