/* The built-in losses, one file each. */
#ifndef TW_LOSS_BUILTIN_H
#define TW_LOSS_BUILTIN_H

#include "loss/loss.h"

TW_DECLARE_VARIANTS(const tw_loss_type, tw_squared_loss);
TW_DECLARE_VARIANTS(const tw_loss_type, tw_absolute_loss);
TW_DECLARE_VARIANTS(const tw_loss_type, tw_quantile_loss);
TW_DECLARE_VARIANTS(const tw_loss_type, tw_huber_loss);
TW_DECLARE_VARIANTS(const tw_loss_type, tw_logistic_loss);
TW_DECLARE_VARIANTS(const tw_loss_type, tw_softmax_loss);
TW_DECLARE_VARIANTS(const tw_loss_type, tw_poisson_loss);
TW_DECLARE_VARIANTS(const tw_loss_type, tw_gamma_loss);
TW_DECLARE_VARIANTS(const tw_loss_type, tw_tweedie_loss);
TW_DECLARE_VARIANTS(const tw_loss_type, tw_hinge_loss);
TW_DECLARE_VARIANTS(const tw_loss_type, tw_squared_hinge_loss);

#endif
