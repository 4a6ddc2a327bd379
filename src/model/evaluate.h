/* Scores a model on rows that it was not fitted to. */
#ifndef TW_MODEL_EVALUATE_H
#define TW_MODEL_EVALUATE_H

#include "model/metrics.h"
#include "model/model.h"

typedef struct tw_trial {
    const tw_model *model;
    const tw_data *data;
    const tw_options *options;
    const bool *selected; /* NULL for all rows */
    tw_notes *notes;      /* may be NULL */
    int64_t rows_used;    /* the result */
} tw_trial;

tw_status tw_trial_run(tw_trial *trial, tw_scorecard *card, tw_error *err);

/* Moves a buffer of tw_metric into `arena`, where a failure shows. */
const tw_metric *tw_keep_metrics(tw_buffer *metrics, tw_arena *arena, int64_t *count);

#endif
