/* Fitting a nonlinear model, the expression in --model. */
#ifndef TW_MODEL_FORMULA_FIT_H
#define TW_MODEL_FORMULA_FIT_H

#include "model/fit.h"

/* The whole fit, given `loss` and `request`. Sets `model`, `design` and `scores`. */
tw_status tw_fit_formula(tw_fitting *fitting, tw_error *err);

/*
 * After tw_fitting_reopen: the objective that a formula model minimised, with its penalty, on the
 * fitting's rows. Its `add_rows` takes a batch of them. It lives in the fitting.
 */
tw_status tw_formula_objective(tw_fitting *fitting, const tw_model *model, tw_objective **objective,
                               tw_error *err);

#endif
