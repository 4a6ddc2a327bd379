#include "model/formula_fit.h"

#include <math.h>

#include "base/text.h"
#include "base/vector.h"
#include "model/assignments.h"
#include "model/drive.h"
#include "model/formula.h"
#include "model/formula_inference.h"
#include "model/huber.h"
#include "model/start.h"
#include "model/textbook.h"
#include "solver/general.h"
#include "solver/verdict.h"

typedef struct formula_fit {
    tw_fitting *fitting;
    tw_formula formula;
    tw_assignments start;
    tw_curve *curve;
    double *parameters; /* in the model's arena */
    double *scores;     /* in the fitting's */
    tw_design watched;
    tw_arena arena;
} formula_fit;

static tw_status check_options(const tw_fitting *fitting, tw_error *err)
{
    const tw_options *options = &fitting->options;
    const char *flag = options->features      ? "-x"
                       : options->standardize ? "--standardize"
                       : options->path || options->l1.count > 1 || options->l2.count > 1 ? "--path"
                       : options->l1.cv || options->l2.cv            ? "a cross-validated penalty"
                       : fitting->loss.type->link == TW_LINK_SOFTMAX ? "the softmax loss"
                                                                     : NULL;

    return flag ? TW_FAIL(err, TW_ERROR_USAGE,
                          "%s is for linear models, and does not go with --model", flag)
                : TW_OK;
}

static tw_status read_parameters(formula_fit *fit, tw_error *err)
{
    const tw_options *options = &fit->fitting->options;
    const tw_model *earlier = options->start;

    if (earlier && (!options->init || tw_is(options->model, earlier->info.formula)))
        fit->start = (tw_assignments){
            earlier->info.features, earlier->parameter_names,
            TW_COPY(&fit->arena, double, earlier->info.coef, earlier->info.features)};
    else if (options->init)
        TW_CHECK(tw_read_init(options->init, &fit->arena, &fit->start, err));
    TW_CHECK(tw_arena_check(&fit->arena, err));
    if (!fit->start.names)
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "--model needs --init to name its parameters and their starting values, as "
                       "in --init a=1,b=0.1");
    return tw_copy_start_values(options, fit->start.count, fit->start.values, err);
}

/* Whatever is not a parameter must be a column. */
static tw_status check_variables(formula_fit *fit, tw_error *err)
{
    const tw_data *data = fit->fitting->data;
    const tw_formula *formula = &fit->formula;

    for (int i = formula->parameter_count; i < tw_expr_name_count(formula->expr); i++) {
        int64_t index = 0;
        if (tw_table_find(data, formula->names[i], &index, err) == TW_OK)
            continue;
        tw_error_prefix(err, "--model: '%.80s' is not a parameter in --init, and ",
                        formula->names[i]);
        tw_expr_point_at(formula->expr, formula->numbers[i], err);
        return TW_ERROR_USAGE;
    }
    return TW_OK;
}

static tw_status prepare(formula_fit *fit, tw_error *err)
{
    tw_fitting *fitting = fit->fitting;
    const tw_formula *formula = &fit->formula;
    const tw_status parsed = tw_formula_parse(fitting->options.model, fit->start.names,
                                              fit->start.count, &fit->formula, err);

    if (parsed != TW_OK) {
        tw_error_prefix(err, "--model: ");
        return parsed;
    }
    TW_CHECK(check_variables(fit, err));
    if (tw_is(fitting->options.missing, "impute"))
        fitting->options.missing = "drop"; /* a formula has no indicator to absorb a filled gap */
    fitting->request.variables = formula->names + formula->parameter_count;
    fitting->request.variable_count = formula->variable_count;
    TW_CHECK(tw_fitting_prepare(fitting, err));

    tw_model *model = fitting->model;
    tw_model_info *info = &model->info;
    const char **names = TW_NEW(&model->arena, const char *, fit->start.count);
    for (int64_t j = 0; names && j < fit->start.count; j++)
        names[j] = tw_arena_string(&model->arena, fit->start.names[j]);
    model->parameter_names = names;
    info->formula = tw_arena_string(&model->arena, fitting->options.model);
    info->features = fit->start.count;
    info->coef = fit->parameters =
        TW_COPY(&model->arena, double, fit->start.values, info->features);
    info->intercept = TW_NEW(&model->arena, double, 1);
    info->l1 = fitting->options.l1.count ? fitting->options.l1.values[0] : 0.0;
    info->l2 = fitting->options.l2.count ? fitting->options.l2.values[0] : 0.0;
    fit->scores = TW_NEW(&fitting->arena, double, fitting->data->rows);
    TW_CHECK(tw_arena_check(&fitting->arena, err));
    return tw_arena_check(&model->arena, err);
}

static tw_status read_strength(const tw_options *options, tw_parameters parameters, double strength,
                               tw_arena *arena, const double **penalty, tw_error *err)
{
    if (!(strength > 0.0))
        return TW_OK;

    double *factors = TW_NEW(arena, double, parameters.count);
    TW_CHECK(tw_arena_check(arena, err));
    tw_fill(parameters.count, 1.0, factors);
    if (options->penalty_factor)
        TW_CHECK(tw_assign("penalty-factor", options->penalty_factor, parameters, factors, err));
    for (int64_t j = 0; j < parameters.count; j++)
        if (factors[j] < 0.0 || isinf(factors[j]))
            return TW_FAIL(err, TW_ERROR_USAGE, "--penalty-factor must be finite and 0 or more");
    tw_scale(parameters.count, strength, factors);
    *penalty = factors;
    return TW_OK;
}

static tw_status read_penalty(tw_fitting *fitting, const tw_model *model, tw_penalty *penalty,
                              tw_error *err)
{
    const tw_options *options = &fitting->options;
    const tw_parameters parameters = {model->info.features, model->parameter_names};

    TW_CHECK(
        read_strength(options, parameters, model->info.l1, &fitting->arena, &penalty->l1, err));
    TW_CHECK(
        read_strength(options, parameters, model->info.l2, &fitting->arena, &penalty->l2, err));
    return tw_read_bounds(options, parameters, &fitting->arena, penalty, err);
}

static tw_status open_curve(tw_fitting *fitting, const tw_formula *formula, const tw_design *design,
                            bool second_order, tw_curve **curve, tw_error *err)
{
    if (design->examples.x.columns != formula->variable_count)
        return TW_FAIL(err, TW_ERROR_DATA, "the model's formula does not match its columns");
    return tw_curve_new(&(tw_curve_request){formula->expr, formula->numbers,
                                            formula->parameter_count, &design->examples,
                                            &fitting->loss, second_order},
                        &fitting->arena, curve, err);
}

/* Names the first row at which the start gives no finite score, slope or loss. */
static tw_status refuse_start(formula_fit *fit, tw_error *err)
{
    const tw_examples *examples = &fit->fitting->design.examples;

    tw_curve_linearise(fit->curve, fit->parameters, fit->scores, NULL);
    for (int64_t i = 0; i < examples->x.rows; i++)
        if (tw_element_or(examples->weight, i, 1.0) > 0.0 && !isfinite(fit->scores[i]))
            return TW_FAIL(
                err, TW_ERROR_DATA,
                "%s: the model is %s at the starting values; change --init, or correct the row",
                tw_table_place(fit->fitting->data, i).text,
                isnan(fit->scores[i]) ? "undefined" : "infinite");
    return TW_FAIL(err, TW_ERROR_DATA,
                   "the loss or its gradient is not finite at the starting values; change --init");
}

/* A textbook method must still start where the user said, so its trial fits move a copy. */
static tw_status refit(void *context, tw_error *err)
{
    const formula_fit *fit = context;
    tw_options options = fit->fitting->options;
    tw_run run = {.objective = &fit->curve->objective,
                  .options = &options,
                  .parameters = fit->fitting->textbook ? fit->start.values : fit->parameters};

    options.tol = options.step_tol = NAN;
    options.max_iter = -1;
    const tw_status status = tw_solve(&tw_trust_solver, &run, err);
    tw_arena_free(&run.arena);
    tw_curve_linearise(fit->curve, run.parameters, fit->scores, NULL);
    return status;
}

static tw_status choose_solver(const formula_fit *fit, const tw_solver **solver, tw_error *err)
{
    const tw_fitting *fitting = fit->fitting;
    const char *method = fitting->options.method;

    TW_CHECK(tw_general_solver(method, true, solver, err));
    if (fitting->textbook || tw_loss_is(&fitting->loss, TW_LOSS_SMOOTH))
        return TW_OK;
    *solver = &tw_smoothing_solver;
    return tw_is(method, "auto") ? TW_OK
                                 : TW_FAIL(err, TW_ERROR_USAGE,
                                           "--method %s cannot fit the %s loss, which has a kink; "
                                           "use auto or a textbook method such as gd",
                                           method, fitting->loss.type->name);
}

static tw_status solve(formula_fit *fit, tw_error *err)
{
    tw_fitting *fitting = fit->fitting;
    tw_model *model = fitting->model;
    const tw_solver *solver = NULL;
    tw_curve *holdout = NULL;

    TW_CHECK(choose_solver(fit, &solver, err));
    TW_CHECK(open_curve(fitting, &fit->formula, &fitting->design, true, &fit->curve, err));
    TW_CHECK(read_penalty(fitting, model, &fit->curve->objective.penalty, err));
    if (tw_is(fitting->loss.type->name, "huber") && isnan(fitting->options.delta)) {
        tw_curve_linearise(fit->curve, fit->parameters, fit->scores, NULL);
        TW_CHECK(tw_settle_delta(fitting, fit->scores, refit, fit, err));
    }
    fit->curve->second_order = solver == &tw_trust_solver || solver == &tw_smoothing_solver;
    TW_CHECK(tw_watched_rows(fitting, &fit->watched, err));
    if (fit->watched.rows_used > 0)
        TW_CHECK(open_curve(fitting, &fit->formula, &fit->watched, false, &holdout, err));

    tw_verdict verdict = {.solver = fitting->textbook ? NULL : solver};
    tw_run run = {.objective = &fit->curve->objective,
                  .options = &fitting->options,
                  .parameters = fit->parameters,
                  .observers = {tw_verdict_observer(&verdict)},
                  .holdout = holdout ? &holdout->objective : NULL};
    TW_CHECK(tw_drive(solver, &run, model, err));
    if (solver == &tw_trust_solver)
        model->info.method = "levenberg-marquardt";
    return run.outcome == TW_DIVERGED && run.iteration == 0 ? refuse_start(fit, err) : TW_OK;
}

tw_status tw_fit_formula(tw_fitting *fitting, tw_error *err)
{
    tw_status status = TW_OK;
    formula_fit fit = {.fitting = fitting};

    TW_TRY(check_options(fitting, err));
    TW_TRY(read_parameters(&fit, err));
    TW_TRY(prepare(&fit, err));
    TW_TRY(solve(&fit, err));
    if (fitting->model->info.outcome != TW_DIVERGED) {
        TW_TRY(tw_review_formula(fitting, fit.curve, fit.start.values, fit.scores, err));
        fitting->scores = fit.scores;
    }
done:
    fitting->request.variables = NULL;
    tw_design_free(&fit.watched);
    tw_formula_free(&fit.formula);
    tw_arena_free(&fit.arena);
    return status;
}

tw_status tw_formula_objective(tw_fitting *fitting, const tw_model *model, tw_objective **objective,
                               tw_error *err)
{
    tw_status status = TW_OK;
    tw_formula formula = {0};
    tw_curve *curve = NULL;

    TW_TRY(tw_formula_parse(model->info.formula, model->parameter_names, model->info.features,
                            &formula, err));
    TW_TRY(open_curve(fitting, &formula, &fitting->design, false, &curve, err));
    TW_TRY(read_penalty(fitting, model, &curve->objective.penalty, err));
    *objective = &curve->objective;
done:
    tw_formula_free(&formula);
    return status;
}
