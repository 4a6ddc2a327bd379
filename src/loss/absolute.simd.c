/* |y - z|. At the kink the slope is taken to be 0. */
#include "loss/terms.h"

TW_INLINE loss_terms terms(vreal z, vreal y, double parameter)
{
    return (loss_terms){.value = v_abs(z - y),
                        .slope = v_select(z > y, 1.0, v_select(z < y, -1.0, 0.0))};
}

static tw_kink kink(const tw_loss *loss, double y)
{
    return (tw_kink){.knot = y, .least = -1.0, .most = 1.0};
}

const tw_loss_type TW_VARIANT(tw_absolute_loss) = {
    .name = "absolute",
    .traits = TW_LOSS_CONVEX,
    .evaluate = evaluate,
    .derivatives = derivatives,
    .kink = kink,
};
