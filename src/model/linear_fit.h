/* One attempt at fitting a prepared linear model under one penalty. */
#ifndef TW_MODEL_LINEAR_FIT_H
#define TW_MODEL_LINEAR_FIT_H

#include "model/fit.h"
#include "model/separation.h"

typedef struct tw_strengths {
    double l1, l2;
    bool standardize;
} tw_strengths;

/* What each pairing of these penalties does. A list may be empty, which stands for 0. */
tw_restraint tw_restraint_of(tw_numbers l1, tw_numbers l2);

/* Sets up `fitting->linear` for the design. */
tw_status tw_open_linear(tw_fitting *fitting, const tw_plan *plan, tw_strengths strengths,
                         tw_restraint restraint, tw_error *err);

/* Solves the open model and fills in the fitting's. Reports separation, and leaves the rest to the
 * caller. */
tw_status tw_fit_linear(tw_fitting *fitting, tw_separation *separation, tw_error *err);

#endif
