/* The best constant score: where fits start, and what metrics are set beside. */
#ifndef TW_MODEL_BASELINE_H
#define TW_MODEL_BASELINE_H

#include "loss/loss.h"
#include "matrix/matrix.h"

/* Fills an intercept for each of the loss's outputs. */
tw_status tw_fit_baseline(const tw_examples *examples, const tw_loss *loss,
                          const tw_options *options, double *intercepts, tw_error *err);

/* The weighted median of |y - score|, scaled to estimate a normal deviation. */
tw_status tw_robust_scale(const tw_examples *examples, const double *scores, double *scale,
                          tw_error *err);

/* The weighted quantile of |y - score|. */
tw_status tw_error_quantile(const tw_examples *examples, const double *scores, double share,
                            double *quantile, tw_error *err);

#endif
