#include <thalweg/diagnostics.h>

#include "base/budget.h"
#include "model/predict.h"

tw_status tw_path_scores(const tw_model *model, const tw_data *data, const tw_options *options,
                         double *scores, tw_error *err)
{
    const tw_path *path = &model->info.path;
    if (path->length == 0)
        return TW_FAIL(err, TW_ERROR_USAGE, "the model has no path: fit it with --path");

    /* All the entries are scored in one pass, as the outputs of one model. */
    tw_model stacked = *model;
    stacked.info.outputs *= path->length;
    stacked.info.intercept = path->intercept;
    stacked.info.coef = path->coef;

    options = tw_options_or_defaults(options);
    tw_budget budget;
    tw_budget_enter(&budget, options);
    int64_t rows_used = 0;
    const tw_status status =
        tw_model_score_table(&stacked, data, options, scores, &rows_used, NULL, err);
    return tw_budget_leave(&budget, status, err);
}
