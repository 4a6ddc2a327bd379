/* What the rows can say about a nonlinear model's parameters. */
#ifndef TW_MODEL_FORMULA_INFERENCE_H
#define TW_MODEL_FORMULA_INFERENCE_H

#include "model/fit.h"
#include "objective/curve.h"

/*
 * Fills each row's score. After convergence, it also takes that verdict back if a parameter has
 * ceased to matter, names one that repeats others, and adds standard errors.
 */
tw_status tw_review_formula(tw_fitting *fitting, const tw_curve *curve, const double *start,
                            double *scores, tw_error *err);

#endif
