/* (y - z)^2, without a half, so that the objective is the mean squared error. */
#include "loss/terms.h"

TW_INLINE loss_terms terms(vreal z, vreal y, double parameter)
{
    return (loss_terms){(z - y) * (z - y), 2.0 * (z - y), v_splat(2.0)};
}

static tw_kink kink(const tw_loss *loss, double y)
{
    return (tw_kink){.knot = y, .least = -INFINITY, .most = INFINITY, .softness = 0.5};
}

const tw_loss_type TW_VARIANT(tw_squared_loss) = {
    .name = "squared",
    .traits = TW_LOSS_SMOOTH | TW_LOSS_CONVEX | TW_LOSS_QUADRATIC | TW_LOSS_LIKELIHOOD |
              TW_LOSS_DISPERSED,
    .most_curvature = 2.0,
    .evaluate = evaluate,
    .derivatives = derivatives,
    .kink = kink,
};
