#include "model/linear_fit.h"

#include <math.h>

#include "base/text.h"
#include "base/vector.h"
#include "model/collinear.h"
#include "model/drive.h"
#include "model/huber.h"
#include "model/inference.h"
#include "model/method.h"
#include "model/start.h"
#include "model/textbook.h"
#include "solver/general.h"
#include "solver/preconditioner.h"
#include "solver/risk_solvers.h"
#include "solver/trace.h"

static bool is_always_positive(tw_numbers strengths)
{
    for (int64_t i = 0; i < strengths.count; i++)
        if (strengths.values[i] == 0.0)
            return false;
    return strengths.cv || strengths.count > 0;
}

tw_restraint tw_restraint_of(tw_numbers l1, tw_numbers l2)
{
    if (is_always_positive(l2) && !l1.cv && tw_sum(l1.count, l1.values) == 0.0)
        return TW_RESTRAINT_RIDGE;
    return is_always_positive(l1) || is_always_positive(l2) ? TW_RESTRAINT_SOME
                                                            : TW_RESTRAINT_UNKNOWN;
}

tw_status tw_open_linear(tw_fitting *fitting, const tw_plan *plan, tw_strengths strengths,
                         tw_restraint restraint, tw_error *err)
{
    const tw_coordinates coordinates = !fitting->textbook      ? TW_COORDINATES_CENTRED
                                       : strengths.standardize ? TW_COORDINATES_STANDARDISED
                                                               : TW_COORDINATES_GIVEN;

    tw_linear_free(&fitting->linear);
    TW_CHECK(tw_linear_init(&fitting->linear,
                            &(tw_linear_request){.examples = &fitting->design.examples,
                                                 .loss = &fitting->loss,
                                                 .options = &fitting->options,
                                                 .plan = plan,
                                                 .standardize = strengths.standardize,
                                                 .coordinates = coordinates,
                                                 .restraint = restraint},
                            err));
    return tw_linear_set_penalty(&fitting->linear, strengths.l1, strengths.l2, err);
}

static bool is_unpenalised(const tw_linear *linear)
{
    const tw_penalty *penalty = &linear->risk.objective.penalty;
    return tw_penalty_is_smooth(penalty) && !penalty->l2;
}

static tw_status publish(tw_fitting *fitting, tw_error *err)
{
    tw_model *model = fitting->model;
    tw_model_info *info = &model->info;
    double *intercept = TW_NEW(&model->arena, double, info->outputs);
    double *coef = TW_NEW(&model->arena, double, info->outputs * info->features);

    TW_CHECK(tw_arena_check(&model->arena, err));
    tw_linear_balance(&fitting->linear, fitting->linear.parameters);
    tw_linear_publish(&fitting->linear, fitting->linear.parameters, intercept, coef);
    info->intercept = intercept;
    info->coef = coef;
    return TW_OK;
}

/* A textbook run keeps no rows, and may end on an average or an earlier iterate. */
static tw_status fit_by_textbook(tw_fitting *fitting, tw_separation *separation, tw_error *err)
{
    tw_linear *linear = &fitting->linear;
    tw_risk *risk = &linear->risk;
    const tw_model_info *info = &fitting->model->info;
    bool given = false;

    TW_CHECK(tw_read_start(fitting, &given, err));
    TW_CHECK(tw_fit_textbook(fitting, err));
    TW_CHECK(publish(fitting, err));
    if (info->outcome == TW_DIVERGED)
        return TW_OK;

    if (!fitting->options.no_metrics) {
        double *scores = TW_NEW(&fitting->arena, double, risk->outputs * risk->examples.x.rows);
        TW_CHECK(tw_arena_check(&fitting->arena, err));
        tw_risk_scores(risk, linear->parameters, scores);
        fitting->scores = scores;
    }

    if (!is_unpenalised(linear) || !tw_may_separate(linear))
        return TW_OK;
    TW_CHECK(tw_find_lone_separators(separation, err));
    return separation->found
               ? TW_OK
               : tw_check_perfect_fit(separation, linear->parameters, info->objective, err);
}

static tw_status choose_start(tw_fitting *fitting, bool *warm, tw_error *err)
{
    tw_linear *linear = &fitting->linear;
    const tw_risk *risk = &linear->risk;
    const tw_penalty *penalty = &risk->objective.penalty;

    TW_CHECK(tw_read_start(fitting, warm, err));
    if (!*warm)
        tw_linear_start_flat(linear, fitting->model->baseline);
    tw_linear_balance(linear, linear->parameters);
    for (int64_t j = 0; penalty->held && j < risk->objective.size; j++)
        if (penalty->held[j])
            linear->parameters[j] = 0.0;
    return TW_OK;
}

static tw_status check_columns(tw_fitting *fitting, tw_triangle *relations, tw_error *err)
{
    tw_notes *notes = fitting->options.as_given ? NULL : &fitting->model->notes;

    const tw_risk *risk = &fitting->linear.risk;
    const tw_preconditioner_kind kind = tw_whole_preconditioner(risk);

    if (risk->width > TW_MOST_INFERRED_COEFFICIENTS + 1 && kind == TW_PRECONDITIONER_ABSORBED &&
        isfinite(tw_preconditioner_passes(risk, kind, (tw_sample){0})))
        return tw_leave_out_absorbed(&fitting->linear, fitting->model->plan, notes, err);
    if (risk->width <= TW_MOST_CHECKED_COLUMNS)
        return tw_leave_out_collinear(&fitting->linear, fitting->model->plan, relations, notes,
                                      err);
    tw_notes_add(notes, "collinear_unchecked",
                 "more than %d columns are not checked for collinearity; if any "
                 "repeat others, their coefficients are one solution of many",
                 TW_MOST_CHECKED_COLUMNS);
    return TW_OK;
}

/* A user's loss may fall for ever, and then rounding would in the end pass for convergence. */
static tw_status watch_for_escape(void *context, tw_run *run, tw_error *err)
{
    const tw_risk *risk = tw_risk_of(run->objective);
    double score = 0.0;
    double label = 1.0;

    for (int64_t i = 0; i < risk->examples.x.rows; i++) {
        if (tw_element_or(risk->examples.weight, i, 1.0) > 0.0) {
            score = fmax(score, fabs(risk->scores[i]));
            label = fmax(label, fabs(risk->examples.y[i]));
        }
    }
    score = tw_cluster_max(risk->examples.x.cluster, score);
    label = tw_cluster_max(risk->examples.x.cluster, label);
    if (run->iteration > 0 && score > 1e15 * label)
        tw_run_escape(run);
    return TW_OK;
}

static tw_status fit_to_optimum(tw_fitting *fitting, tw_separation *separation, tw_error *err)
{
    tw_status status = TW_OK;
    tw_linear *linear = &fitting->linear;
    tw_model *model = fitting->model;
    const bool unpenalised = is_unpenalised(linear);
    const bool may_separate = tw_may_separate(linear);
    const tw_solver *solver = NULL;
    tw_triangle relations = {0};
    tw_tracer tracer = {.values_only = linear->basis.given != NULL};
    tw_run run = {.objective = &linear->risk.objective,
                  .options = &fitting->options,
                  .notes = &model->notes,
                  .parameters = linear->parameters};

    TW_TRY(tw_choose_solver(&linear->risk, fitting->options.method, &solver, err));
    if (unpenalised)
        TW_TRY(check_columns(fitting, &relations, err));
    if (may_separate)
        tw_run_observe(&run, tw_separation_observer(separation));
    if (may_separate && unpenalised && !fitting->options.as_given)
        TW_TRY(tw_find_lone_separators(separation, err));
    if (fitting->loss.state)
        tw_run_observe(&run, (tw_observer){watch_for_escape, NULL});
    tw_run_observe(&run, tw_tracer_observer(&tracer));
    if (tw_is(fitting->loss.type->name, "huber"))
        tw_run_observe(&run, tw_huber_shortcut(&solver));

    TW_TRY(choose_start(fitting, &run.warm, err));
    TW_TRY(tw_solve(solver, &run, err));
    tw_record_run(model, solver, &run);
    model->info.trace = tw_tracer_result(&tracer, &model->arena);

    const bool least_norm = fitting->options.as_given && relations.dependent > 0;
    if (least_norm)
        TW_TRY(tw_take_least_norm(linear, &relations, err));
    TW_TRY(publish(fitting, err));
    if (run.outcome != TW_DIVERGED)
        fitting->scores = linear->risk.scores;
    if (unpenalised && !least_norm && run.outcome == TW_CONVERGED)
        TW_TRY(tw_infer(linear, solver == &tw_exact_solver ? tw_exact_factor(&run) : NULL, model,
                        err));
done:
    tw_tracer_free(&tracer);
    tw_arena_free(&run.arena);
    return status;
}

tw_status tw_fit_linear(tw_fitting *fitting, tw_separation *separation, tw_error *err)
{
    *separation = (tw_separation){.linear = &fitting->linear,
                                  .plan = fitting->model->plan,
                                  .outcome = fitting->options.as_given ? TW_STOPPED : TW_DIVERGED};
    return (fitting->textbook ? fit_by_textbook : fit_to_optimum)(fitting, separation, err);
}
