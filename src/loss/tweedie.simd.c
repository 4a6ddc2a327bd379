/*
 * exp((2 - p) z) / (2 - p) - y exp((1 - p) z) / (1 - p). The powers 1 and 2 are the Poisson and
 * gamma losses, which stand in for it there. Above 2 it is not convex.
 */
#include "loss/terms.h"

TW_INLINE loss_terms terms(vreal z, vreal y, double p)
{
    const vreal fitted = v_exp_floored((2.0 - p) * z);
    const vreal observed = y * v_exp_floored(v_cap((1.0 - p) * z, 700.0)); /* y = 0 must give 0 */

    return (loss_terms){
        .value = fitted * (1.0 / (2.0 - p)) - observed * (1.0 / (1.0 - p)),
        .slope = fitted - observed,
        .curvature = (2.0 - p) * fitted - (1.0 - p) * observed,
    };
}

static const char *refuse(const tw_loss *loss, double y)
{
    return y < 0.0 ? "is negative" : y == 0.0 && loss->parameter > 2.0 ? "is zero" : NULL;
}

static double least(const tw_loss *loss, double y)
{
    const double p = loss->parameter;
    return y > 0.0 ? pow(y, 2.0 - p) / ((2.0 - p) * (p - 1.0)) : 0.0;
}

static int escape(const tw_loss *loss, double y)
{
    return -(y == 0.0);
}

const tw_loss_type TW_VARIANT(tw_tweedie_loss) = {
    .name = "tweedie",
    .traits = TW_LOSS_SMOOTH | TW_LOSS_CONVEX | TW_LOSS_LIKELIHOOD | TW_LOSS_DISPERSED,
    .link = TW_LINK_LOG,
    .evaluate = evaluate,
    .derivatives = derivatives,
    .refuse = refuse,
    .floor = least,
    .escape = escape,
};
