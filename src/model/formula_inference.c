/*
 * Near its optimum a formula is a linear model whose columns are its derivatives in the parameters
 * and whose offset is its score, so the inference of linear models serves as it is.
 */
#include "model/formula_inference.h"

#include <math.h>

#include "base/text.h"
#include "base/vector.h"
#include "model/inference.h"

/* Shares of the scores' size, and of a derivative's own. */
static const double NO_EFFECT = 1e-9, REPEATED = 1e-14;
static const double RUNAWAY = 1e3;

static bool is_at_bound(const tw_penalty *penalty, const double *parameters, int64_t j)
{
    return parameters[j] <= tw_element_or(penalty->lower, j, -INFINITY) ||
           parameters[j] >= tw_element_or(penalty->upper, j, INFINITY);
}

/* The mean square of what the formula leaves unexplained, on the scale of the scores. */
static double residual_square(const tw_fitting *fitting)
{
    return tw_loss_is(&fitting->loss, TW_LOSS_QUADRATIC) ? fitting->model->info.objective : 1e-6;
}

static void withdraw_convergence(tw_model_info *info, const char *reason)
{
    info->outcome = TW_MAX_ITER;
    info->stop_reason = reason;
    info->gap = NAN;
}

/* On a plateau the gradient vanishes although the fit could be better. */
static bool find_idle_parameter(const tw_fitting *fitting, const double *gram)
{
    tw_model *model = fitting->model;
    tw_model_info *info = &model->info;

    for (int64_t j = 0; j < info->features; j++) {
        const double effect = sqrt(gram[j * info->features + j]) * fmax(fabs(info->coef[j]), 1.0);
        if (effect > NO_EFFECT * sqrt(residual_square(fitting)))
            continue;
        withdraw_convergence(info, "a parameter has no effect");
        tw_notes_add(&model->notes, "plateau",
                     "at %s = %.6g the model no longer depends on %s, so this is a plateau and "
                     "perhaps no minimum; try other --init values, or bounds",
                     model->parameter_names[j], info->coef[j], model->parameter_names[j]);
        return true;
    }
    return false;
}

/* Notes the first parameter that has grown out of all proportion to its start, if any has. */
static bool find_runaway(tw_model *model, const double *start)
{
    const tw_model_info *info = &model->info;

    for (int64_t j = 0; j < info->features; j++) {
        if (fabs(info->coef[j]) > RUNAWAY * fmax(fabs(start[j]), 1.0)) {
            tw_notes_add(&model->notes, "runaway",
                         "%s has run off to %.3g, so the best fit may lie at infinity; try a "
                         "simpler formula, other --init values, or bounds",
                         model->parameter_names[j], info->coef[j]);
            return true;
        }
    }
    return false;
}

/* Parameters repeat each other by the formula's nature, or on the way to a limit at infinity. */
static bool find_repeated_parameter(tw_model *model, const double *start, tw_triangle *gram)
{
    int64_t repeated = 0;

    tw_triangle_factor(gram, NULL, REPEATED);
    while (repeated < gram->size && !gram->skipped[repeated])
        repeated++;
    if (repeated == gram->size)
        return false;
    if (find_runaway(model, start))
        withdraw_convergence(&model->info, "the parameters run off");
    else
        tw_notes_add(&model->notes, "unidentified",
                     "the rows cannot tell %s apart from the parameters before it: other values "
                     "fit as well, and there are no standard errors",
                     model->parameter_names[repeated]);
    return true;
}

static tw_status review_tangent(tw_fitting *fitting, const tw_examples *tangent,
                                const double *start, tw_arena *arena, tw_error *err)
{
    tw_status status = TW_OK;
    tw_options options = fitting->options;
    tw_linear linear = {0};
    tw_triangle gram;
    double *gradient = TW_NEW(arena, double, tangent->x.columns), value = 0.0;

    options.no_intercept = true;
    options.lower = options.upper = options.penalty_factor = NULL;
    TW_TRY(tw_triangle_init(&gram, tangent->x.columns, arena, err));
    TW_TRY(tw_linear_init(
        &linear,
        &(tw_linear_request){.examples = tangent, .loss = &fitting->loss, .options = &options},
        err));
    TW_TRY(tw_risk_gram(&linear.risk, tangent->weight, (tw_sample){0}, gram.r, err));
    if (find_idle_parameter(fitting, gram.r) ||
        find_repeated_parameter(fitting->model, start, &gram))
        goto done;
    TW_TRY(tw_objective_evaluate(&linear.risk.objective, linear.parameters, &value, gradient, err));
    TW_TRY(tw_infer(&linear, NULL, fitting->model, err));
done:
    tw_linear_free(&linear);
    return status;
}

tw_status tw_review_formula(tw_fitting *fitting, const tw_curve *curve, const double *start,
                            double *scores, tw_error *err)
{
    tw_model *model = fitting->model;
    const tw_penalty *penalty = &curve->objective.penalty;
    const int64_t rows = fitting->design.examples.x.rows, size = curve->objective.size;
    bool plain = model->info.outcome == TW_CONVERGED && !penalty->l1 && !penalty->l2;

    for (int64_t j = 0; plain && j < size; j++) {
        plain = !is_at_bound(penalty, model->info.coef, j);
        if (!plain)
            tw_notes_add(&model->notes, "at_bound",
                         "%s is at its bound, so there are no standard errors",
                         model->parameter_names[j]);
    }
    if (model->info.outcome == TW_MAX_ITER && !fitting->textbook)
        find_runaway(model, start);
    if (!plain) {
        tw_curve_linearise(curve, model->info.coef, scores, NULL);
        return TW_OK;
    }

    tw_status status = TW_OK;
    tw_arena arena = {0};
    double *jacobian = TW_NEW(&arena, double, (size * rows));
    const void **columns = TW_NEW(&arena, const void *, size);
    const tw_block block = {.kind = TW_BLOCK_COLUMNS, .columns = size, .column = columns};
    const tw_examples tangent = {.x = {rows, size, .block_count = 1, .blocks = &block},
                                 .y = fitting->design.examples.y,
                                 .weight = fitting->design.examples.weight,
                                 .offset = scores};
    TW_TRY(tw_arena_check(&arena, err));
    for (int64_t j = 0; j < size; j++)
        columns[j] = jacobian + j * rows;
    tw_curve_linearise(curve, model->info.coef, scores, jacobian);
    TW_TRY(review_tangent(fitting, &tangent, start, &arena, err));
done:
    tw_arena_free(&arena);
    return status;
}
