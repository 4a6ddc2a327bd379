/* max(q r, (q - 1) r) for r = y - z. At the kink the slope is taken to be 0. */
#include "loss/terms.h"

TW_INLINE loss_terms terms(vreal z, vreal y, double q)
{
    const vreal slope = v_select(z > y, 1.0 - q, v_select(z < y, -q, 0.0));
    return (loss_terms){.value = slope * (z - y), .slope = slope};
}

static tw_kink kink(const tw_loss *loss, double y)
{
    return (tw_kink){.knot = y, .least = -loss->parameter, .most = 1.0 - loss->parameter};
}

const tw_loss_type TW_VARIANT(tw_quantile_loss) = {
    .name = "quantile",
    .traits = TW_LOSS_CONVEX,
    .evaluate = evaluate,
    .derivatives = derivatives,
    .kink = kink,
};
