/* A linear model fitted by a textbook method. */
#ifndef TW_MODEL_TEXTBOOK_H
#define TW_MODEL_TEXTBOOK_H

#include "model/fit.h"

/* Runs a textbook method on `linear` from its parameters, and records the run and its trace. */
tw_status tw_fit_textbook(tw_fitting *fitting, tw_error *err);

/* The held-out rows, if there are any and the method is a textbook one; else none. */
tw_status tw_watched_rows(const tw_fitting *fitting, tw_design *design, tw_error *err);

#endif
