/* Fits whose every step the user chose: textbook methods, given starts and formulas. */
#ifndef TW_MODEL_TEXTBOOK_H
#define TW_MODEL_TEXTBOOK_H

#include "model/fit.h"

bool tw_method_is_textbook(const char *method);

/* Sets the linear model's parameters from the options, and says whether any option gave a start. */
tw_status tw_read_start(tw_fitting *fitting, bool *given, tw_error *err);

/* Runs a textbook method on `linear` from its parameters, and records the run and its trace. */
tw_status tw_fit_textbook(tw_fitting *fitting, tw_error *err);

/* The whole fit of --model, given `loss` and `request`. Sets `model`, `design` and `scores`. */
tw_status tw_fit_formula(tw_fitting *fitting, tw_error *err);

#endif
