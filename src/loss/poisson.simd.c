/* exp(z) - y z, for y of 0 or more. */
#include "loss/terms.h"

TW_INLINE loss_terms terms(vreal z, vreal y, double parameter)
{
    const vreal mean = v_exp_floored(z);
    return (loss_terms){mean - y * z, mean - y, mean};
}

static const char *refuse(const tw_loss *loss, double y)
{
    return y < 0.0 ? "is negative" : NULL;
}

static double conjugate(const tw_loss *loss, double slope, double y)
{
    return x_log_x(y + slope) - (y + slope);
}

static double least(const tw_loss *loss, double y)
{
    return -conjugate(loss, 0.0, y);
}

static int escape(const tw_loss *loss, double y)
{
    return -(y == 0.0);
}

const tw_loss_type TW_VARIANT(tw_poisson_loss) = {
    .name = "poisson",
    .traits = TW_LOSS_SMOOTH | TW_LOSS_CONVEX | TW_LOSS_LIKELIHOOD,
    .link = TW_LINK_LOG,
    .evaluate = evaluate,
    .derivatives = derivatives,
    .refuse = refuse,
    .floor = least,
    .escape = escape,
    .conjugate = conjugate,
};
