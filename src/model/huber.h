/* Huber's delta: choosing it, and coping with a tiny one. */
#ifndef TW_MODEL_HUBER_H
#define TW_MODEL_HUBER_H

#include "model/linear_fit.h"

/* Fits again under the loss's present delta, and leaves the new scores where the old ones were. */
typedef tw_status (*tw_refit)(void *context, tw_error *err);

/* Sets the loss's parameter to 1.345 robust scales of a prepared fit's residuals, and says so. */
tw_status tw_settle_delta(tw_fitting *fitting, const double *scores, tw_refit refit, void *context,
                          tw_error *err);

/*
 * With a delta far below the residuals, Newton's method finds the few rows within it one at a time.
 * This restarts a slow run from the fit of absolute loss, which has them already.
 */
tw_observer tw_huber_shortcut(const tw_solver **solver);

/* tw_settle_delta for a linear model. */
tw_status tw_choose_delta(tw_fitting *fitting, tw_strengths strengths, tw_error *err);

#endif
