#include "model/model.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/text.h"

tw_status tw_model_new(tw_model **model, tw_error *err)
{
    *model = malloc(sizeof **model);
    if (!*model)
        return TW_FAIL_MEMORY(err);

    **model = (tw_model){0};
    (*model)->info = (tw_model_info){
        .outputs = 1,
        .loss_parameter = NAN,
        .rate = NAN,
        .objective = NAN,
        .grad_norm = NAN,
        .gap = NAN,
        .dispersion = NAN,
        .residual_freedom = NAN,
        .deviance = NAN,
        .null_deviance = NAN,
        .aic = NAN,
        .optimum_objective = NAN,
    };
    return TW_OK;
}

tw_status tw_model_seal(tw_model *model, tw_error *err)
{
    TW_CHECK(tw_arena_check(&model->arena, err));
    TW_CHECK(tw_arena_check(&model->notes.arena, err));
    model->info.notes = model->notes.items;
    model->info.note_count = model->notes.count;
    return TW_OK;
}

tw_status tw_model_check_finite(const tw_model *model, const char *verb, tw_error *err)
{
    if (model->info.outcome == TW_DIVERGED)
        return TW_FAIL(err, TW_ERROR_USAGE, "the fit diverged, so its model cannot %s", verb);
    return TW_OK;
}

void tw_model_free(tw_model *model)
{
    if (!model)
        return;
    tw_plan_free(model->plan);
    tw_notes_free(&model->notes);
    tw_arena_free(&model->arena);
    free(model);
}

const tw_model_info *tw_model_describe(const tw_model *model)
{
    return &model->info;
}

const char *tw_outcome_name(tw_outcome outcome)
{
    static const char *const NAMES[] = {
        [TW_CONVERGED] = "converged",
        [TW_STOPPED] = "stopped",
        [TW_MAX_ITER] = "max_iter",
        [TW_DIVERGED] = "diverged",
    };
    return NAMES[outcome];
}

const char *tw_model_feature_name(const tw_model *model, int64_t feature, tw_name_scratch *scratch)
{
    if (feature < 0 || feature >= model->info.features)
        return NULL;
    if (model->parameter_names)
        return model->parameter_names[feature];
    if (model->plan)
        return tw_plan_feature_name(model->plan, feature, scratch);
    tw_format(scratch->text, sizeof scratch->text, "x%" PRId64, feature);
    return scratch->text;
}

const char *tw_model_target_name(const tw_model *model)
{
    return model->plan ? tw_plan_target_name(model->plan) : NULL;
}

int64_t tw_model_class_count(const tw_model *model)
{
    return model->plan ? tw_plan_class_count(model->plan) : 0;
}

const char *tw_model_class_name(const tw_model *model, int64_t index)
{
    const bool exists = index >= 0 && index < tw_model_class_count(model);
    return exists ? tw_plan_class_name(model->plan, index) : NULL;
}
