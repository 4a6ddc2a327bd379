/* y exp(-z) + z, for y above 0. */
#include "loss/terms.h"

TW_INLINE loss_terms terms(vreal z, vreal y, double parameter)
{
    const vreal ratio = y * v_exp_floored(-z);
    return (loss_terms){ratio + z, 1.0 - ratio, ratio};
}

static const char *refuse(const tw_loss *loss, double y)
{
    return y < 0.0 ? "is negative" : y == 0.0 ? "is zero" : NULL;
}

static double conjugate(const tw_loss *loss, double slope, double y)
{
    return x_log_x(1.0 - slope) - (1.0 - slope) * (1.0 + log(y));
}

static double least(const tw_loss *loss, double y)
{
    return 1.0 + log(y);
}

const tw_loss_type TW_VARIANT(tw_gamma_loss) = {
    .name = "gamma",
    .traits = TW_LOSS_SMOOTH | TW_LOSS_CONVEX | TW_LOSS_LIKELIHOOD | TW_LOSS_DISPERSED,
    .link = TW_LINK_LOG,
    .evaluate = evaluate,
    .derivatives = derivatives,
    .refuse = refuse,
    .floor = least,
    .conjugate = conjugate,
};
