/* Finding the kinks of a loss that is only a function to call, and rounding them off. */
#ifndef TW_LOSS_KINKS_H
#define TW_LOSS_KINKS_H

#include "loss/custom.h"

/* Declares a custom loss smooth if its slope shows no jump near these labels. */
tw_status tw_examine_loss(const tw_loss *loss, const tw_examples *examples, tw_error *err);

/* The mean of a loss over the scores within `loss.parameter` of each score. */
typedef struct tw_smoothed_loss {
    tw_loss loss;
    tw_loss_type type;
    const tw_loss *sharp;
} tw_smoothed_loss;

/* `sharp` is a loss that tw_loss_rows takes. The result points into itself. */
void tw_smoothed_loss_init(tw_smoothed_loss *smoothed, const tw_loss *sharp, double reach);

/* The mean distance of the labels from their mean, or 1 if they are all the same. */
double tw_label_spread(const tw_examples *examples);

#endif
