#include "model/predict.h"

#include <math.h>

#include "base/budget.h"
#include "base/text.h"
#include "base/threads.h"
#include "base/vector.h"
#include "model/formula.h"
#include "prepare/scan.h"

/* An exponential costs about as much as this many multiply-adds. */
enum { LINK_WORK = 20 };

void tw_findings_free(tw_findings *findings)
{
    tw_own_findings *own = (tw_own_findings *)findings;
    if (!own)
        return;
    tw_notes_free(&own->notes);
    tw_arena_free(&own->arena);
}

tw_status tw_findings_hand_over(tw_own_findings *own, tw_status status, tw_findings **findings,
                                tw_error *err)
{
    tw_own_findings *kept = NULL;
    if (status == TW_OK && findings) {
        own->shown.notes = own->notes.items;
        own->shown.note_count = own->notes.count;
        kept = TW_NEW(&own->arena, tw_own_findings, 1);
        if (own->arena.failed || own->notes.arena.failed) {
            status = TW_FAIL_MEMORY(err);
            kept = NULL;
        }
    }
    if (kept)
        *kept = *own;
    else
        tw_findings_free(&own->shown);
    if (findings)
        *findings = kept ? &kept->shown : NULL;
    return status;
}

tw_link tw_model_link(const tw_model *model)
{
    const tw_loss_type *loss = tw_loss_find(model->info.loss);
    return loss ? loss->link : TW_LINK_IDENTITY;
}

tw_status tw_model_check_predicts(const tw_model *model, const tw_options *options, tw_error *err)
{
    TW_CHECK(tw_model_check_finite(model, "predict", err));
    if (!model->plan)
        return TW_FAIL(err, TW_ERROR_USAGE, "the minimum of a function makes no predictions");
    if (tw_is(options->kind, "class") && tw_model_class_count(model) == 0)
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "--kind class needs a classifier, but this model predicts a number");
    return TW_OK;
}

tw_status tw_model_scores(const tw_model *model, const tw_design *design, double *scores,
                          tw_error *err)
{
    const tw_model_info *info = &model->info;
    const tw_examples *examples = &design->examples;
    if (!info->formula)
        return tw_design_scores(design, info->outputs, info->intercept, info->coef, scores, err);

    TW_CHECK(tw_formula_scores(model, &examples->x, scores, err));
    if (examples->offset)
        tw_add_scaled(examples->x.rows, scores, 1.0, examples->offset, scores);
    return TW_OK;
}

tw_status tw_model_score_table(const tw_model *model, const tw_data *table,
                               const tw_options *options, double *scores, int64_t *rows_used,
                               tw_tally *tally, tw_error *err)
{
    tw_status status = TW_OK;
    const int64_t outputs = model->info.outputs;
    tw_design design = {0};

    if (table->given[TW_EXPOSURE].name && tw_model_link(model) != TW_LINK_LOG)
        return TW_FAIL(err, TW_ERROR_USAGE, "an exposure needs a model with a log link");

    /* A gap or an infinity would show in the scores, so a clean array is read only once. */
    bool scored = false;
    if (tw_plan_may_trust(model->plan, table)) {
        TW_TRY(tw_plan_features(model->plan, table, options, true, &design, NULL, err));
        TW_TRY(tw_model_scores(model, &design, scores, err));
        scored = design.rows_used == table->rows && tw_all_finite(table->rows * outputs, scores);
    }
    if (!scored) {
        tw_design_free(&design);
        TW_TRY(tw_plan_features(model->plan, table, options, false, &design, tally, err));
        TW_TRY(tw_model_scores(model, &design, scores, err));
    }
    for (int64_t i = 0; design.rows_used < table->rows && i < table->rows; i++)
        if (design.row_weight[i] == 0.0)
            tw_fill(outputs, NAN, scores + i * outputs);
    *rows_used = design.rows_used;
done:
    tw_design_free(&design);
    return status;
}

typedef struct conversion {
    tw_link link;
    int64_t rows, outputs;
    double *scores;
    double *classes; /* where the classes go, if they are wanted in place of responses */
} conversion;

static void convert_part(void *context, int part, int parts)
{
    const conversion *job = context;
    const tw_range share = tw_share(job->rows, TW_MAX_LANES, part, parts);

    for (int64_t i = share.begin; i < share.end; i++) {
        double *scores = job->scores + i * job->outputs;
        if (!job->classes)
            tw_link_response(job->link, job->outputs, scores);
        else
            job->classes[i] =
                isnan(*scores) ? NAN : (double)tw_likeliest_class(job->outputs, scores);
    }
}

int64_t tw_predict_width(const tw_model *model, const tw_options *options)
{
    return tw_is(tw_options_or_defaults(options)->kind, "class") ? 1 : model->info.outputs;
}

tw_status tw_predict(const tw_model *model, const tw_data *data, const tw_options *options,
                     double *out, tw_findings **findings, tw_error *err)
{
    options = tw_options_or_defaults(options);
    tw_budget budget;
    tw_budget_enter(&budget, options);
    const int64_t numbers = data->rows * model->info.outputs;
    const bool classify = tw_is(options->kind, "class");
    tw_status status = TW_OK;
    tw_own_findings own = {.shown.rows_read = data->rows};
    tw_tally tally = {0};
    tw_arena scratch = {0};
    conversion job = {tw_model_link(model), data->rows, model->info.outputs, out,
                      classify ? out : NULL};

    TW_TRY(tw_model_check_predicts(model, options, err));
    if (classify && job.outputs > 1)
        job.scores = TW_NEW(&scratch, double, numbers);
    TW_TRY(tw_arena_check(&scratch, err));
    TW_TRY(tw_model_score_table(model, data, options, job.scores, &own.shown.rows_used,
                                findings ? &tally : NULL, err));

    if (classify || (job.link != TW_LINK_IDENTITY && tw_is(options->kind, "response")))
        tw_parallel(tw_threads_for((double)(LINK_WORK * numbers)), convert_part, &job);
    if (findings)
        tw_notes_extend(&own.notes, &data->notes);
done:
    tw_tally_close(&tally, &own.notes);
    tw_arena_free(&scratch);
    status = tw_budget_leave(&budget, status, err);
    return tw_findings_hand_over(&own, status, findings, err);
}
