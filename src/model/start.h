/* Where a fit starts: from given numbers, or from an earlier model. */
#ifndef TW_MODEL_START_H
#define TW_MODEL_START_H

#include "model/fit.h"

/* Loads the model that --resume names, and lets the starting model fill in unset options. */
tw_status tw_open_start(tw_fitting *fitting, tw_error *err);

/*
 * A textbook method continues with the starting model's own preparation, since the new rows may
 * lack some of its levels or classes. This stands in for tw_prepare then.
 */
tw_status tw_prepare_as_start(tw_fitting *fitting, tw_error *err);

/* Copies the array of tw_options_set_start_values, if there is one. */
tw_status tw_copy_start_values(const tw_options *options, int64_t size, double *parameters,
                               tw_error *err);

/* Sets the linear model's parameters from the options, and says whether any option gave a start. */
tw_status tw_read_start(tw_fitting *fitting, bool *given, tw_error *err);

#endif
