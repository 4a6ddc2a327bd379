/* What predicting for arrays, predicting for files and evaluating share. */
#ifndef TW_MODEL_PREDICT_H
#define TW_MODEL_PREDICT_H

#include <thalweg/predict.h>

#include "loss/loss.h"
#include "model/model.h"

tw_link tw_model_link(const tw_model *model);

/* Fails unless the model can give predictions of the kind that the options ask for. */
tw_status tw_model_check_predicts(const tw_model *model, const tw_options *options, tw_error *err);

/* The score of every row, offset included: scores[row * outputs + k]. */
tw_status tw_model_scores(const tw_model *model, const tw_design *design, double *scores,
                          tw_error *err);

/* The same for a table, with NaN for a row that can have none. `rows_used` counts the others. */
tw_status tw_model_score_table(const tw_model *model, const tw_data *table,
                               const tw_options *options, double *scores, int64_t *rows_used,
                               tw_tally *tally, tw_error *err);

/* The class that one row's scores point to. */
static inline int64_t tw_likeliest_class(int64_t outputs, const double *scores)
{
    int64_t best = outputs == 1 && scores[0] > 0.0;
    for (int64_t k = 1; k < outputs; k++)
        best = scores[k] > scores[best] ? k : best;
    return best;
}

/* Findings while they are gathered. */
typedef struct tw_own_findings {
    tw_findings shown; /* first, so that the caller's pointer leads back here */
    tw_notes notes;
    tw_arena arena;
} tw_own_findings;

/* Gives `own` to the caller, if `status` is TW_OK and `findings` is not NULL, or else frees it. */
tw_status tw_findings_hand_over(tw_own_findings *own, tw_status status, tw_findings **findings,
                                tw_error *err);

#endif
