/* What a fit decides for itself: when to look for gaps, and when to fall back on a ridge. */
#include "model/fit.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "base/vector.h"
#include "loss/kinks.h"
#include "matrix/moments.h"
#include "model/baseline.h"
#include "model/drive.h"
#include "model/formula_fit.h"
#include "model/huber.h"
#include "model/linear_fit.h"
#include "model/loss_choice.h"
#include "model/path.h"
#include "model/start.h"

tw_status tw_fitting_set_baseline(tw_fitting *fitting, tw_error *err)
{
    tw_model *model = fitting->model;
    double *baseline = TW_NEW(&model->arena, double, fitting->loss.outputs);

    TW_CHECK(tw_arena_check(&model->arena, err));
    model->baseline = baseline;
    return tw_fit_baseline(&fitting->design.examples, &fitting->loss, &fitting->options, baseline,
                           err);
}

static void discard_attempt(tw_fitting *fitting)
{
    tw_linear_free(&fitting->linear);
    tw_design_free(&fitting->design);
    tw_model_free(fitting->model);
    tw_arena_free(&fitting->arena);
    fitting->design = (tw_design){0};
    fitting->model = NULL;
    fitting->scores = NULL;
}

tw_status tw_fitting_prepare(tw_fitting *fitting, tw_error *err)
{
    const tw_options *options = &fitting->options;
    tw_loss *loss = &fitting->loss;

    discard_attempt(fitting);
    TW_CHECK(tw_model_new(&fitting->model, err));
    tw_model *model = fitting->model;
    tw_notes_extend(&model->notes, &fitting->data->notes);
    if (options->start && fitting->textbook)
        TW_CHECK(tw_prepare_as_start(fitting, err));
    else
        TW_CHECK(tw_prepare(fitting->data, options, &fitting->request, &model->plan,
                            &fitting->design, &model->notes, err));
    TW_CHECK(tw_check_labels(loss, fitting->data, model->plan, &fitting->design.examples, err));
    TW_CHECK(tw_examine_loss(loss, &fitting->design.examples, err));

    if (options->cluster && !fitting->textbook && !tw_loss_is(loss, TW_LOSS_SMOOTH))
        return TW_FAIL(
            err, TW_ERROR_USAGE,
            "the %s loss has a kink, and its exact solvers need all rows in one process; "
            "use a smooth loss such as huber or squared-hinge, or a textbook method",
            loss->type->name);
    if (loss->type->link == TW_LINK_SOFTMAX)
        loss->outputs = tw_plan_class_count(model->plan);
    if (loss->outputs > 1 && fitting->design.examples.offset)
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "--offset would add the same to every class, which has no "
                       "effect under the softmax loss");

    tw_model_info *info = &model->info;
    info->loss = tw_arena_string(&model->arena, loss->type->name);
    info->loss_parameter = loss->parameter;
    info->label = tw_arena_string(&model->arena, options->label);
    info->has_intercept = !options->no_intercept && !options->model;
    info->outputs = loss->outputs;
    info->features = tw_plan_feature_count(model->plan);
    info->rows_read = tw_all_rows(&fitting->design.examples.x);
    info->rows_used = fitting->design.rows_used;
    info->weight_sum = tw_weight_sum(&fitting->design.examples);
    return tw_fitting_set_baseline(fitting, err);
}

static tw_status attempt(tw_fitting *fitting, tw_strengths strengths, tw_separation *separation,
                         tw_error *err)
{
    tw_model_info *info = &fitting->model->info;

    info->l1 = strengths.l1;
    info->l2 = strengths.l2;
    info->standardized = strengths.standardize;
    if (tw_is(fitting->loss.type->name, "huber") && isnan(fitting->options.delta))
        TW_CHECK(tw_choose_delta(fitting, strengths, err));

    const tw_restraint restraint =
        tw_restraint_of((tw_numbers){.count = 1, .values = &strengths.l1},
                        (tw_numbers){.count = 1, .values = &strengths.l2});
    TW_CHECK(tw_open_linear(fitting, fitting->model->plan, strengths, restraint, err));
    return tw_fit_linear(fitting, separation, err);
}

/* Fits again with the announced ridge, which gives every level a coefficient. */
static tw_status attempt_ridge(tw_fitting *fitting, const char *code, const char *cause,
                               tw_error *err)
{
    tw_separation unused;

    fitting->request.every_level = true;
    TW_CHECK(tw_fitting_prepare(fitting, err));
    const tw_strengths ridge = {.l2 = 1.0 / fitting->model->info.weight_sum, .standardize = true};
    TW_CHECK(attempt(fitting, ridge, &unused, err));

    /* Only now has a base level a column of its own, by which it can be named. */
    tw_separation lone = {.linear = &fitting->linear, .plan = fitting->model->plan};
    if (tw_is(code, "separation"))
        TW_CHECK(tw_find_lone_separators(&lone, err));
    tw_notes_add(&fitting->model->notes, code,
                 "%s, so a ridge is added: l2 = %.4g on standardised columns; --l2 sets another",
                 lone.found ? lone.cause : cause, ridge.l2);
    return TW_OK;
}

static tw_status fit_linear(tw_fitting *fitting, tw_error *err)
{
    const tw_options *options = &fitting->options;
    const tw_strengths given = {options->l1.count ? options->l1.values[0] : 0.0,
                                options->l2.count ? options->l2.values[0] : 0.0,
                                options->standardize};
    const bool may_add_ridge =
        !options->l1.count && !options->l2.count && !fitting->textbook && !options->as_given;
    tw_separation separation;

    if (options->path || options->l1.cv || options->l2.cv)
        return tw_fit_path(fitting, err);
    /* The folds of --cv refit at a chosen penalty, with the options of the search still set. */
    if ((options->path_length > 0 || !isnan(options->path_ratio)) && !fitting->training)
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "--path-length and --path-ratio need --path, or a penalty of cv");
    if (options->l1.count > 1 || options->l2.count > 1)
        return TW_FAIL(err, TW_ERROR_USAGE, "a list in --l1 or --l2 needs --path");
    if (may_add_ridge && fitting->loss.type->link == TW_LINK_MARGIN)
        return attempt_ridge(fitting, "ridge", "a hinge loss needs a penalty to have one optimum",
                             err);

    fitting->request.every_level = given.l1 > 0.0 || given.l2 > 0.0;
    TW_CHECK(tw_fitting_prepare(fitting, err));
    if (may_add_ridge && fitting->model->info.features > fitting->design.rows_used)
        return attempt_ridge(fitting, "ridge", "there are more columns than rows", err);

    TW_CHECK(attempt(fitting, given, &separation, err));
    if (separation.found && may_add_ridge)
        return attempt_ridge(fitting, "separation", separation.cause, err);
    if (separation.found)
        tw_notes_add(&fitting->model->notes, "separation",
                     "%s, so there is no finite optimum; a penalty such as --l2 %.4g gives one",
                     separation.cause, 1.0 / fitting->model->info.weight_sum);
    return TW_OK;
}

static bool met_non_finite(const tw_model_info *info)
{
    return info->outcome == TW_DIVERGED && info->iterations == 0 &&
           !isfinite(info->objective + info->grad_norm);
}

/* An array is read for gaps and infinities only after the first pass has stumbled on one. */
static tw_status fit_linear_hopefully(tw_fitting *fitting, tw_error *err)
{
    fitting->request.assume_finite =
        !fitting->textbook && fitting->data->layout != TW_TABLE_COLUMNS;
    TW_CHECK(fit_linear(fitting, err));
    if (fitting->request.assume_finite && met_non_finite(&fitting->model->info)) {
        fitting->request.assume_finite = false;
        TW_CHECK(fit_linear(fitting, err));
    }
    if (met_non_finite(&fitting->model->info))
        return TW_FAIL(
            err, TW_ERROR_DATA,
            "the loss or its gradient is not finite at the start; "
            "rescale any column, target or offset that is beyond about 1e150, and check the loss");
    return TW_OK;
}

tw_status tw_fitting_run(tw_fitting *fitting, tw_error *err)
{
    tw_status status = TW_OK;
    const tw_options *options = &fitting->options;
    tw_notes notes = {0};

    TW_TRY(tw_check_method(options, err));
    if (options->cluster && options->model)
        TW_TRY(TW_FAIL(err, TW_ERROR_USAGE,
                       "--model cannot run across ranks: only linear models can"));
    TW_TRY(tw_open_start(fitting, err));
    TW_TRY(
        tw_choose_loss(fitting->data, options, &fitting->loss_arena, &fitting->loss, &notes, err));
    fitting->textbook = tw_method_is_textbook(options->method);
    fitting->request = (tw_plan_request){.target = tw_target_coding_for(&fitting->loss),
                                         .training = fitting->training};
    TW_TRY(options->model ? tw_fit_formula(fitting, err) : fit_linear_hopefully(fitting, err));
    tw_notes_extend(&fitting->model->notes, &notes);
done:
    tw_notes_free(&notes);
    return status;
}

tw_status tw_fitting_reopen(tw_fitting *fitting, const tw_model *model, tw_error *err)
{
    const tw_model_info *info = &model->info;
    tw_linear *linear = &fitting->linear;

    TW_CHECK(tw_loss_of_model(model, &fitting->options, &fitting->loss_arena, &fitting->loss, err));
    TW_CHECK(tw_plan_examples(model->plan, fitting->data, &fitting->options, fitting->training,
                              &fitting->design, NULL, err));
    if (info->formula)
        return TW_OK;

    fitting->options.no_intercept = !info->has_intercept;
    TW_CHECK(tw_linear_init(linear,
                            &(tw_linear_request){.examples = &fitting->design.examples,
                                                 .loss = &fitting->loss,
                                                 .options = &fitting->options,
                                                 .plan = model->plan,
                                                 .standardize = info->standardized,
                                                 .coordinates = TW_COORDINATES_GIVEN},
                            err));
    for (int64_t k = 0; k < info->outputs; k++) {
        double *own = linear->parameters + k * linear->risk.width;
        if (info->has_intercept)
            *own++ = info->intercept[k];
        tw_copy(info->features, info->coef + k * info->features, own);
    }
    return tw_linear_set_penalty(linear, info->l1, info->l2, err);
}

void tw_fitting_free(tw_fitting *fitting)
{
    discard_attempt(fitting);
    tw_arena_free(&fitting->loss_arena);
    tw_model_free(fitting->resumed);
}
