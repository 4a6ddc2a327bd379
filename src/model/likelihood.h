/* The parts of a log-likelihood that a loss leaves out, since they do not depend on the score. */
#ifndef TW_MODEL_LIKELIHOOD_H
#define TW_MODEL_LIKELIHOOD_H

#include "loss/loss.h"
#include "matrix/matrix.h"

/* The weighted sum of the loss of a perfect fit. */
double tw_least_loss(const tw_loss *loss, const tw_examples *rows);

/*
 * The log-likelihood of a fit whose weighted losses sum to `loss_sum`, with the constants that
 * statsmodels includes. NaN for a loss that has none, and for proportions.
 */
double tw_log_likelihood(const tw_loss *loss, const tw_examples *rows, bool classifies,
                         double weight_sum, double loss_sum, double dispersion);

#endif
