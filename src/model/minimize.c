#include <math.h>

#include "base/budget.h"
#include "base/text.h"
#include "base/vector.h"
#include "model/drive.h"
#include "model/formula.h"
#include "model/problem.h"
#include "objective/function.h"
#include "prepare/scan.h"
#include "solver/general.h"
#include "solver/verdict.h"

enum { LARGEST_HESSIAN = 2000 };

/* Without --init, every name starts at zero. */
static tw_status name_variables(const char *text, const tw_options *options, tw_arena *arena,
                                tw_assignments *start, tw_error *err)
{
    tw_status status = TW_OK;
    tw_expr *expr = NULL;

    TW_TRY(tw_expr_parse(text, &expr, err));
    const int count = tw_expr_name_count(expr);
    if (count == 0)
        TW_TRY(TW_FAIL(err, TW_ERROR_USAGE, "the expression has no variable to minimise over"));
    if (options->init)
        TW_TRY(tw_read_init(options->init, arena, start, err));
    if (start->names) {
        status = tw_expr_check_names(expr, start->names, start->count,
                                     "give it a starting value in --init", err);
        goto done;
    }

    const char **names = TW_NEW(arena, const char *, count);
    *start = (tw_assignments){count, names, TW_NEW(arena, double, count)};
    for (int name = 0; names && name < count; name++)
        names[name] = tw_arena_string(arena, tw_expr_name(expr, name));
    TW_TRY(tw_arena_check(arena, err));
    if (options->init)
        TW_TRY(tw_assign("init", options->init, (tw_parameters){count, start->names}, start->values,
                         err));
done:
    tw_expr_free(expr);
    return status;
}

static tw_status open_expression(const char *text, const tw_options *options, tw_arena *arena,
                                 tw_open_problem *opened, tw_error *err)
{
    tw_status status = TW_OK;
    tw_assignments start = {0};
    tw_formula formula = {0};

    TW_TRY(name_variables(text, options, arena, &start, err));
    TW_TRY(tw_formula_parse(text, start.names, start.count, &formula, err));
    TW_TRY(tw_expression_objective(formula.expr, formula.numbers, arena, &opened->objective, err));
    opened->parameters = (tw_parameters){start.count, start.names};
    opened->start = start.values;
done:
    tw_formula_free(&formula);
    return status;
}

static tw_status open_callback(const tw_problem *problem, const tw_options *options,
                               tw_arena *arena, tw_open_problem *opened, tw_error *err)
{
    if (!problem->function || problem->size < 1)
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "a problem needs an expression, or a function of at least one variable");

    opened->parameters = (tw_parameters){.count = problem->size};
    opened->start = TW_NEW(arena, double, problem->size);
    TW_CHECK(tw_callback_objective(problem, arena, &opened->objective, err));
    opened->objective->penalty = (tw_penalty){.lower = problem->lower, .upper = problem->upper};
    if (problem->start)
        tw_copy(problem->size, problem->start, opened->start);
    if (options->init)
        TW_CHECK(tw_assign("init", options->init, opened->parameters, opened->start, err));
    return tw_all_finite(problem->size, opened->start)
               ? TW_OK
               : TW_FAIL(err, TW_ERROR_USAGE, "the starting point is not finite");
}

tw_status tw_problem_open(const tw_problem *problem, const tw_options *options, tw_arena *arena,
                          tw_open_problem *opened, tw_error *err)
{
    TW_CHECK(problem->expression ? open_expression(problem->expression, options, arena, opened, err)
                                 : open_callback(problem, options, arena, opened, err));
    return tw_read_bounds(options, opened->parameters, arena, &opened->objective->penalty, err);
}

static tw_status check_options(const tw_options *options, int64_t size, tw_error *err)
{
    if (options->l1.count || options->l2.count || options->l1.cv || options->l2.cv)
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "--l1 and --l2 are for fits; add the penalty to the function");
    if (options->batch_size > 0)
        return TW_FAIL(err, TW_ERROR_USAGE, "--batch-size is for fits; a function has no rows");
    if (tw_is(options->method, "newton") && size > LARGEST_HESSIAN)
        return TW_FAIL(err, TW_ERROR_USAGE, "--method newton takes at most %d variables; use lbfgs",
                       LARGEST_HESSIAN);
    return tw_check_method(options, err);
}

static tw_status minimize(const tw_problem *problem, const tw_options *options, tw_model *model,
                          tw_arena *arena, tw_error *err)
{
    tw_model_info *info = &model->info;
    tw_open_problem opened = {0};
    const tw_solver *solver = NULL;

    TW_CHECK(tw_problem_open(problem, options, arena, &opened, err));
    const int64_t size = opened.parameters.count;
    TW_CHECK(check_options(options, size, err));
    TW_CHECK(tw_general_solver(options->method, opened.objective->type->hessian, &solver, err));

    double *parameters = TW_COPY(&model->arena, double, opened.start, size);
    const char **names = opened.parameters.names ? TW_NEW(&model->arena, const char *, size) : NULL;
    for (int64_t j = 0; names && j < size; j++)
        names[j] = tw_arena_string(&model->arena, opened.parameters.names[j]);
    model->parameter_names = names;
    info->formula = tw_arena_string(&model->arena, problem->expression);
    info->label = tw_arena_string(&model->arena, options->label);
    info->outputs = 1;
    info->features = size;
    info->coef = parameters;
    info->intercept = TW_NEW(&model->arena, double, 1);
    TW_CHECK(tw_arena_check(&model->arena, err));

    tw_verdict verdict = {.solver = tw_method_is_textbook(options->method) ? NULL : solver,
                          .doubts_gradient = !problem->expression,
                          .doubts_curvature = true};
    tw_run run = {.objective = opened.objective,
                  .options = options,
                  .parameters = parameters,
                  .observers = {tw_verdict_observer(&verdict)}};
    TW_CHECK(tw_drive(solver, &run, model, err));
    if (run.outcome == TW_DIVERGED && run.iteration == 0)
        tw_notes_add(&model->notes, "not_finite",
                     "the %s is not finite at the starting point; start elsewhere",
                     isfinite(run.value) ? "gradient" : "function");
    return tw_model_seal(model, err);
}

tw_status tw_minimize(const tw_problem *problem, const tw_options *options, tw_model **result,
                      tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    tw_model *model = NULL;

    options = tw_options_or_defaults(options);
    tw_budget budget;
    tw_budget_enter(&budget, options);
    TW_TRY(tw_model_new(&model, err));
    TW_TRY(minimize(problem, options, model, &arena, err));
    *result = model;
    model = NULL;
done:
    tw_model_free(model);
    tw_arena_free(&arena);
    return tw_budget_leave(&budget, status, err);
}
