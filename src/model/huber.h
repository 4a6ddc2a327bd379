/* Huber's delta, where the user gives none. */
#ifndef TW_MODEL_HUBER_H
#define TW_MODEL_HUBER_H

#include "model/linear_fit.h"

/* Sets the loss's parameter to 1.345 robust scales of a prepared fit's residuals, and says so. */
tw_status tw_choose_delta(tw_fitting *fitting, tw_strengths strengths, tw_error *err);

#endif
