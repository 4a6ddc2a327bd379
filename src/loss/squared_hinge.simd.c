/* max(0, 1 - s z)^2, where the sign s is +1 for y = 1 and -1 for y = 0. */
#include "loss/terms.h"

TW_INLINE loss_terms terms(vreal z, vreal y, double parameter)
{
    const vreal sign = 2.0 * y - 1.0;
    const vreal shortfall = v_at_least(1.0 - sign * z, 0.0);
    return (loss_terms){shortfall * shortfall, -2.0 * sign * shortfall,
                        v_select(shortfall > 0.0, 2.0, 0.0)};
}

static tw_kink kink(const tw_loss *loss, double y)
{
    return y > 0.0 ? (tw_kink){.knot = 1.0, .least = -INFINITY, .softness = 0.5}
                   : (tw_kink){.knot = -1.0, .most = INFINITY, .softness = 0.5};
}

const tw_loss_type TW_VARIANT(tw_squared_hinge_loss) = {
    .name = "squared-hinge",
    .traits = TW_LOSS_SMOOTH | TW_LOSS_CONVEX,
    .link = TW_LINK_MARGIN,
    .most_curvature = 2.0,
    .evaluate = evaluate,
    .derivatives = derivatives,
    .kink = kink,
};
