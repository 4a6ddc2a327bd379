/* log(1 + exp(z)) - y z, for y in [0, 1]. */
#include "loss/terms.h"

TW_INLINE loss_terms terms(vreal z, vreal y, double parameter)
{
    const vmask negative = z < 0.0;
    const vreal odds = v_exp_floored(-v_abs(z)); /* of the rarer class: cannot overflow */
    const vreal likelier = 1.0 / (1.0 + odds);
    const vreal rarer = odds * likelier; /* not 1 - likelier, which cancels */

    return (loss_terms){
        .value = v_log1p(odds) + z * v_select(negative, -y, 1.0 - y),
        .slope = v_select(negative, rarer - y, (1.0 - y) - rarer),
        .curvature = likelier * rarer,
    };
}

static double conjugate(const tw_loss *loss, double slope, double y)
{
    return x_log_x(y + slope) + x_log_x((1.0 - y) - slope);
}

static double least(const tw_loss *loss, double y)
{
    return y == 0.0 || y == 1.0 ? 0.0 : -conjugate(loss, 0.0, y);
}

static int escape(const tw_loss *loss, double y)
{
    return (y == 1.0) - (y == 0.0);
}

const tw_loss_type TW_VARIANT(tw_logistic_loss) = {
    .name = "logistic",
    .traits = TW_LOSS_SMOOTH | TW_LOSS_CONVEX | TW_LOSS_LIKELIHOOD,
    .link = TW_LINK_LOGIT,
    .most_curvature = 0.25,
    .evaluate = evaluate,
    .derivatives = derivatives,
    .floor = least,
    .escape = escape,
    .conjugate = conjugate,
};
