/* r^2 / 2 while |r| is within delta, and delta (|r| - delta / 2) beyond, for r = y - z. */
#include "loss/terms.h"

TW_INLINE loss_terms terms(vreal z, vreal y, double delta)
{
    const vreal error = z - y;
    const vreal slope = v_cap(v_at_least(error, -delta), delta);
    return (loss_terms){slope * (error - 0.5 * slope), slope, v_select(slope == error, 1.0, 0.0)};
}

static tw_kink kink(const tw_loss *loss, double y)
{
    return (tw_kink){
        .knot = y, .least = -loss->parameter, .most = loss->parameter, .softness = 1.0};
}

const tw_loss_type TW_VARIANT(tw_huber_loss) = {
    .name = "huber",
    .traits = TW_LOSS_SMOOTH | TW_LOSS_CONVEX,
    .most_curvature = 1.0,
    .evaluate = evaluate,
    .derivatives = derivatives,
    .kink = kink,
};
