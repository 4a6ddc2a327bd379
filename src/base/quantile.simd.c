#include "base/quantile.h"

#include "base/simd.h"

static void weigh(int64_t count, const double *values, const double *weights, tw_bracket *bracket)
{
    const double low = bracket->low;
    const double high = bracket->high;
    tw_weighted *inside = bracket->inside;
    vreal below = {0}, at_low = {0}, at_high = {0}, above = {0}, total = {0};

    for (int64_t i = 0; i < count; i += TW_LANES) {
        const vreal x = v_load_some(values + i, count - i);
        const vreal w = v_weights_at(weights, i, count);
        below += v_select(x < low, w, 0.0);
        at_low += v_select(x == low, w, 0.0);
        at_high += v_select(x == high, w, 0.0);
        above += v_select(x > high, w, 0.0);
        total += v_select(x <= (double)INFINITY, w, 0.0);

        const vmask between = (x > low) & (x < high) & (w > 0.0);
        if (!v_any(between))
            continue;
        TW_UNROLL
        for (int lane = 0; lane < TW_LANES; lane++) {
            *inside = (tw_weighted){x[lane], w[lane]};
            inside -= between[lane]; /* -1 where true */
        }
    }
    bracket->below = v_sum(below);
    bracket->at_low = v_sum(at_low);
    bracket->at_high = v_sum(at_high);
    bracket->above = v_sum(above);
    bracket->total = v_sum(total);
    bracket->inside_count = inside - bracket->inside;
}

const tw_bracket_kernels TW_VARIANT(tw_bracketing) = {.weigh = weigh};
