/* Fits along a sequence of penalties, and the choice among them by cross-validation. */
#ifndef TW_MODEL_PATH_H
#define TW_MODEL_PATH_H

#include "model/fit.h"

/* Stands in for a single fit under --path, --l1 cv or --l2 cv. */
tw_status tw_fit_path(tw_fitting *fitting, tw_error *err);

/* The rest is what the parts of a path share. */

typedef struct tw_penalties {
    int64_t length;
    double *l1, *l2;
    bool standardize;
} tw_penalties;

/* Opens the prepared fitting's linear model, at the intercept alone. */
tw_status tw_open_path(tw_fitting *fitting, bool standardize, tw_error *err);

/* Whether the path's L1 values are Thalweg's to choose. */
bool tw_has_default_l1(const tw_options *options);

/* Fails unless the options describe one sequence. */
tw_status tw_check_path_options(const tw_options *options, tw_error *err);

/*
 * The penalties that the options list or imply, in the model's arena. The length is 0 if the loss
 * is not finite at the start, or no penalty has a finite optimum. `fitting->linear` must be open.
 */
tw_status tw_choose_penalties(tw_fitting *fitting, tw_penalties *penalties, tw_error *err);

typedef struct tw_walk {
    /* The caller sets these. The fitting's linear model must be open, and is the start. */
    tw_fitting *fitting;
    tw_penalties penalties;
    const char *stage; /* for reports of progress; NULL for none */

    /* Sees each solution in turn, in the linear model's parameters. May be NULL. */
    tw_status (*keep)(void *context, int64_t index, double objective, tw_error *err);
    void *context;

    int64_t reached; /* the next to solve, and then how many were kept: a fit that diverges ends the
                        walk */
    int64_t unfinished; /* how many of those did not converge */
} tw_walk;

/* Solves each penalty from the one before, and records the last run in the fitting's model. */
tw_status tw_walk_path(tw_walk *walk, tw_error *err);

typedef struct tw_path_validation {
    tw_penalties penalties;
    int64_t folds;
    double *loss, *std_err; /* for each penalty: the mean on held-out rows, and its error */

    /* A walk on all rows, or NULL. If a thread would be idle, it takes this and sets it to NULL. */
    tw_walk *pending;
} tw_path_validation;

tw_status tw_cross_validate_path(const tw_fitting *fitting, tw_path_validation *request,
                                 tw_error *err);

#endif
