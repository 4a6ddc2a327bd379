/* max(0, 1 - s z), where the sign s is +1 for y = 1 and -1 for y = 0. */
#include "loss/terms.h"

TW_INLINE loss_terms terms(vreal z, vreal y, double parameter)
{
    const vreal sign = 2.0 * y - 1.0;
    const vreal shortfall = v_at_least(1.0 - sign * z, 0.0);
    return (loss_terms){.value = shortfall, .slope = v_select(shortfall > 0.0, -sign, 0.0)};
}

static tw_kink kink(const tw_loss *loss, double y)
{
    return (tw_kink){.knot = 2.0 * y - 1.0, .least = -y, .most = 1.0 - y};
}

const tw_loss_type TW_VARIANT(tw_hinge_loss) = {
    .name = "hinge",
    .traits = TW_LOSS_CONVEX,
    .link = TW_LINK_MARGIN,
    .evaluate = evaluate,
    .derivatives = derivatives,
    .kink = kink,
};
