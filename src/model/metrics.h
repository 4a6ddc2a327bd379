/* Figures of merit, for a model and for the intercept-only baseline beside it. */
#ifndef TW_MODEL_METRICS_H
#define TW_MODEL_METRICS_H

#include <thalweg/model.h>

#include "loss/loss.h"
#include "matrix/matrix.h"

/* Output k of row i is values[i * row_stride + k * output_stride], plus offset[i] if there is one.
 */
typedef struct tw_scores {
    const double *values;
    int64_t row_stride, output_stride;
    const double *offset;
} tw_scores;

/* Weighted sums over rows, which add up across threads and folds. r is y less the prediction. */
enum {
    TW_SUM_WEIGHT,
    TW_SUM_LOSS,
    TW_SUM_SQUARED,  /* r^2 */
    TW_SUM_ABSOLUTE, /* |r| */
    TW_SUM_COVERED,  /* r <= 0 */
    TW_SUM_Y,        /* y less a centre */
    TW_SUM_Y_SQUARED,
    TW_SUM_CALLED,  /* the score is positive */
    TW_SUM_HITS,    /* and so is the class */
    TW_SUM_CORRECT, /* of more than two classes, the likeliest is the true one */
    TW_SUM_PAIRS,   /* of a positive and a negative row */
    TW_SUM_ORDERED, /* in which the positive one scores higher; a tie counts half */
    TW_SUM_COUNT
};

/* The caller sets the first three fields, and zeroes the rest. */
typedef struct tw_scorecard {
    const tw_loss *loss;
    bool classifies;
    bool hurried; /* on many rows, the AUC may be approximate */

    double centre;
    double least_loss; /* the sum that a perfect fit would have */
    double model[TW_SUM_COUNT], baseline[TW_SUM_COUNT];
} tw_scorecard;

/* Adds rows to the sums. `baseline` holds an intercept for each output, or is NULL. */
tw_status tw_scorecard_add(tw_scorecard *card, const tw_examples *rows, const tw_scores *scores,
                           const double *baseline, tw_error *err);

/* Appends a tw_metric for each figure that suits the loss. `rows` is static text. */
void tw_scorecard_list(const tw_scorecard *card, const char *rows, tw_buffer *metrics);

/* The deviance that goes with a sum of losses, or NaN if the loss is not a likelihood. */
double tw_deviance(const tw_scorecard *card, double loss_sum);

/* Adds to the sums that one output's predictions give. `score` is padded to whole vectors. */
typedef struct tw_residual_kernels {
    void (*add)(tw_link link, int64_t count, const double *score, const double *y,
                const double *weight, double centre, double sums[TW_SUM_COUNT]);
} tw_residual_kernels;

TW_DECLARE_VARIANTS(const tw_residual_kernels, tw_residuals);

#endif
