#include "model/start.h"

#include <math.h>

#include "base/number.h"
#include "base/text.h"
#include "base/vector.h"
#include "model/assignments.h"
#include "model/drive.h"
#include "model/loss_choice.h"
#include "model/predict.h"
#include "prepare/scan.h"

tw_status tw_open_start(tw_fitting *fitting, tw_error *err)
{
    tw_options *options = &fitting->options;

    if (options->resume) {
        TW_CHECK(tw_model_load(options->resume, &fitting->resumed, err));
        options->start = fitting->resumed;
    }
    if (!options->start)
        return TW_OK;

    const tw_model_info *earlier = &options->start->info;
    TW_CHECK(tw_model_check_finite(options->start, "be resumed", err));
    if (!options->start->plan)
        return TW_FAIL(err, TW_ERROR_USAGE, "a fit cannot resume from the minimum of a function");
    if (options->model && !earlier->formula)
        return TW_FAIL(err, TW_ERROR_USAGE, "--model cannot resume from a linear model");

    options->model = options->model ? options->model : earlier->formula;
    options->loss = options->loss ? options->loss : earlier->loss;
    double *parameter = tw_is(options->loss, "huber")      ? &options->delta
                        : tw_is(options->loss, "quantile") ? &options->quantile
                                                           : &options->power;
    if (tw_is(options->loss, earlier->loss) && isnan(*parameter))
        *parameter = earlier->loss_parameter;
    if (!tw_method_is_textbook(options->method))
        return TW_OK;

    options->no_intercept |= !earlier->has_intercept && !earlier->formula;
    if (options->updates_made < 0 && !isnan(earlier->rate))
        options->updates_made = earlier->iterations;
    if (options->lr.count == 0 && tw_is(options->method, earlier->method) &&
        options->standardize == earlier->standardized && !isnan(earlier->rate))
        options->lr = (tw_numbers){.count = 1, .values = &earlier->rate};
    return TW_OK;
}

/* Through the model file's own mapping, so that a copy can miss no field. */
static tw_status copy_plan(const tw_plan *plan, tw_plan **copy, tw_error *err)
{
    tw_arena scratch = {0};
    tw_json_pass pass = {.arena = &scratch, .err = err};
    const tw_json json = {&pass, json_object()};

    tw_plan_write(json, plan);
    pass.reading = true;
    if (pass.status == TW_OK)
        *copy = tw_plan_read(json);
    json_decref(json.value);
    tw_arena_free(&scratch);
    return pass.status;
}

tw_status tw_prepare_as_start(tw_fitting *fitting, tw_error *err)
{
    const tw_model *start = fitting->options.start;
    tw_model *model = fitting->model;
    const tw_loss_type type = {.link = tw_model_link(start)};

    if (tw_target_coding_for(&(tw_loss){.type = &type}) != fitting->request.target)
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "a model with the %s loss cannot be resumed with the %s loss",
                       start->info.loss, fitting->loss.type->name);
    TW_CHECK(copy_plan(start->plan, &model->plan, err));
    return tw_plan_examples(model->plan, fitting->data, &fitting->options, fitting->training,
                            &fitting->design, &model->notes, err);
}

/* Looks from `from` on and wraps round, so that features in the same order match at once. */
static int64_t find_feature(const tw_model *model, const char *name, int64_t from)
{
    const int64_t count = model->info.features;
    tw_name_scratch scratch;

    for (int64_t j = 0; j < count; j++)
        if (tw_is(name, tw_model_feature_name(model, (from + j) % count, &scratch)))
            return (from + j) % count;
    return -1;
}

/* A feature that the starting model lacks starts at zero. */
static tw_status start_from_model(const tw_fitting *fitting, double *published, tw_error *err)
{
    enum { MOST_MISSES = 1000 };
    const tw_model_info *earlier = &fitting->options.start->info;
    const tw_risk *risk = &fitting->linear.risk;
    tw_name_scratch scratch;

    if (earlier->outputs != risk->outputs)
        return TW_FAIL(err, TW_ERROR_DATA,
                       "the starting model has %lld outputs, but this fit has %lld",
                       (long long)earlier->outputs, (long long)risk->outputs);
    for (int64_t k = 0; risk->intercept && k < risk->outputs; k++)
        published[k * risk->width] = earlier->intercept[k];

    for (int64_t j = risk->intercept, next = 0, misses = 0; j < risk->width && misses < MOST_MISSES;
         j++) {
        const int64_t feature = j - risk->intercept;
        const int64_t match =
            fitting->textbook
                ? feature
                : find_feature(fitting->options.start,
                               tw_plan_feature_name(fitting->model->plan, feature, &scratch), next);
        for (int64_t k = 0; match >= 0 && k < risk->outputs; k++)
            published[k * risk->width + j] = earlier->coef[k * earlier->features + match];
        misses += match != next;
        next = match >= 0 ? match + 1 : next;
    }
    return TW_OK;
}

static tw_status start_by_name(const tw_fitting *fitting, const char *name, double value,
                               double *published, tw_error *err)
{
    tw_status status = TW_OK;
    const tw_risk *risk = &fitting->linear.risk;
    char number[TW_NUMBER_TEXT_SIZE];
    tw_buffer item = {0};

    if (risk->outputs > 1)
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "--init for a softmax model takes numbers alone, class by class");
    if (risk->intercept && tw_is(name, "intercept")) {
        published[0] = value;
        return TW_OK;
    }
    tw_number_text(value, number);
    tw_buffer_print(&item, "%s=%s", name, number);
    TW_TRY(tw_buffer_check(&item, err));
    TW_TRY(tw_plan_feature_values(fitting->model->plan, "init", item.bytes,
                                  published + risk->intercept, err));
done:
    tw_buffer_free(&item);
    return status;
}

static tw_status start_from_text(tw_fitting *fitting, double *published, tw_error *err)
{
    const char *text = fitting->options.init;
    tw_assignments read;

    TW_CHECK(tw_read_init(text, &fitting->arena, &read, err));
    if (!read.names)
        return tw_assign("init", text,
                         (tw_parameters){.count = fitting->linear.risk.objective.size}, published,
                         err);
    for (int64_t i = 0; i < read.count; i++)
        TW_CHECK(start_by_name(fitting, read.names[i], read.values[i], published, err));
    return TW_OK;
}

tw_status tw_copy_start_values(const tw_options *options, int64_t size, double *parameters,
                               tw_error *err)
{
    if (!options->start_values)
        return TW_OK;
    if (options->start_size != size || !tw_all_finite(size, options->start_values))
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "the start must be %lld finite numbers, and it has %lld", (long long)size,
                       (long long)options->start_size);
    tw_copy(size, options->start_values, parameters);
    return TW_OK;
}

tw_status tw_read_start(tw_fitting *fitting, bool *given, tw_error *err)
{
    const tw_options *options = &fitting->options;
    const tw_risk *risk = &fitting->linear.risk;
    double *parameters = fitting->linear.parameters;

    *given = options->start || options->start_values || options->init;
    if (!*given)
        return TW_OK;

    tw_zero(risk->objective.size, parameters);
    if (options->start)
        TW_CHECK(start_from_model(fitting, parameters, err));
    else if (options->init)
        TW_CHECK(start_from_text(fitting, parameters, err));
    TW_CHECK(tw_copy_start_values(options, risk->objective.size, parameters, err));
    tw_risk_adopt(risk, parameters, parameters);
    return TW_OK;
}
