/* One fit, from a table to a model: everything but validation. */
#ifndef TW_MODEL_FIT_H
#define TW_MODEL_FIT_H

#include "model/linear.h"
#include "model/model.h"

/* It points into itself, so it must not move. */
typedef struct tw_fitting {
    /* The caller sets these, and zeroes the rest. */
    const tw_data *data;
    tw_options options;   /* a plain copy */
    const bool *training; /* the rows to learn from; NULL for all */
    const bool *holdout;  /* the rows that early stopping may watch, or NULL */

    tw_model *model; /* not yet sealed; a caller that takes it sets this to NULL */
    tw_design design;
    const double *scores; /* outputs x rows, offset included; NULL if the fit diverged */

    tw_loss loss;
    tw_plan_request request;
    bool textbook;
    tw_model *resumed; /* loaded for --resume */
    tw_linear linear;  /* unused for a formula */
    tw_arena arena;
    tw_arena loss_arena; /* for the state of a loss that is not built in */
} tw_fitting;

/* Call tw_fitting_free afterwards, whether or not these succeed. */
tw_status tw_fitting_run(tw_fitting *fitting, tw_error *err);

/*
 * Sets up `loss`, `design` and, unless it is a formula, `linear` with its penalty and parameters,
 * as they were for an earlier model, which stays the caller's. The risk's parameters are then the
 * published ones.
 */
tw_status tw_fitting_reopen(tw_fitting *fitting, const tw_model *model, tw_error *err);

void tw_fitting_free(tw_fitting *fitting);

/* Makes a fresh `model` with its plan and baseline, and `design`, for `request` and `loss`. */
tw_status tw_fitting_prepare(tw_fitting *fitting, tw_error *err);

/* Fits the baseline again, after the loss has changed. */
tw_status tw_fitting_set_baseline(tw_fitting *fitting, tw_error *err);

#endif
