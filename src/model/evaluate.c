#include "model/evaluate.h"

#include "base/budget.h"
#include "model/loss_choice.h"
#include "model/predict.h"

tw_status tw_trial_run(tw_trial *trial, tw_scorecard *card, tw_error *err)
{
    tw_status status = TW_OK;
    const tw_model *model = trial->model;
    const int64_t outputs = model->info.outputs;
    tw_design design = {0};

    TW_TRY(tw_plan_examples(model->plan, trial->data, trial->options, trial->selected, &design,
                            trial->notes, err));
    TW_TRY(tw_check_labels(card->loss, trial->data, model->plan, &design.examples, err));
    const int64_t count = trial->data->rows * outputs;
    double *values = TW_NEW(&design.arena, double, count);
    TW_TRY(tw_arena_check(&design.arena, err));
    TW_TRY(tw_model_scores(model, &design, values, err));

    const tw_scores scores = {.values = values, .row_stride = outputs, .output_stride = 1};
    design.examples.weight = design.row_weight;
    TW_TRY(tw_scorecard_add(card, &design.examples, &scores, model->baseline, err));
    trial->rows_used = design.rows_used;
done:
    tw_design_free(&design);
    return status;
}

const tw_metric *tw_keep_metrics(tw_buffer *metrics, tw_arena *arena, int64_t *count)
{
    *count = (int64_t)(metrics->size / sizeof(tw_metric));
    const tw_metric *kept = tw_arena_copy(arena, metrics->bytes, *count, sizeof(tw_metric));
    arena->failed |= metrics->failed;
    tw_buffer_free(metrics);
    return kept;
}

tw_status tw_evaluate(const tw_model *model, const tw_data *data, const tw_options *options,
                      tw_findings **findings, tw_error *err)
{
    tw_options joined = *tw_options_or_defaults(options);
    tw_cluster cluster;
    joined.cluster = tw_cluster_join(&cluster, &joined.communicator);
    options = &joined;
    tw_budget budget;
    tw_budget_enter(&budget, options);
    tw_status status = TW_OK;
    tw_own_findings own = {.shown.rows_read = tw_cluster_count(joined.cluster, data->rows)};
    tw_loss loss;
    tw_scorecard card = {.loss = &loss, .classifies = tw_model_class_count(model) > 0};
    tw_trial trial = {.model = model, .data = data, .options = options, .notes = &own.notes};
    tw_buffer metrics = {0};

    tw_notes_extend(&own.notes, &data->notes);
    TW_TRY(tw_model_check_predicts(model, tw_options_or_defaults(NULL), err));
    TW_TRY(tw_loss_of_model(model, options, &own.arena, &loss, err));
    TW_TRY(tw_trial_run(&trial, &card, err));
    tw_scorecard_list(&card, "eval", &metrics);
    own.shown.metrics = tw_keep_metrics(&metrics, &own.arena, &own.shown.metric_count);
    own.shown.rows_used = trial.rows_used;
done:
    status = tw_budget_leave(&budget, status, err);
    status = tw_cluster_leave(joined.cluster, status, err);
    return tw_findings_hand_over(&own, status, findings, err);
}
