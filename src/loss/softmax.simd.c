/* logsumexp(z) - z[y]. Each lane of a vector is a row; the loops run over the classes. */
#include "base/simd_math.h"
#include "loss/builtin.h"

TW_INLINE vreal evaluate_vector(const tw_loss_tile *tile, int64_t classes, int64_t i)
{
    const int64_t count = tile->count - i;
    const vreal y = v_load_some(tile->y + i, count);
    const vreal weight =
        tile->weight ? v_load_some(tile->weight + i, count) : v_select(v_first(count), 1.0, 0.0);
    double *score = tile->score + i;

    vreal top = v_load(score);
    for (int64_t k = 1; k < classes; k++)
        top = v_max(v_load(score + k * tile->stride), top);

    /* The other classes are summed apart, so that 1 - p does not cancel when p is near 1. */
    vreal own_score = {0};
    vreal own = {0};
    vreal others = {0};
    for (int64_t k = 0; k < classes; k++) {
        const vmask is_own = y == (double)k;
        const vreal shifted = v_load(score + k * tile->stride) - top;
        const vreal odds = v_exp(v_at_least(shifted, -700.0));
        own_score = v_select(is_own, shifted, own_score);
        own = v_select(is_own, odds, own);
        others += v_select(is_own, 0.0, odds);
        v_store(score + k * tile->stride, odds);
    }

    const vreal share = 1.0 / (own + others);
    for (int64_t k = 0; k < classes; k++) {
        const vreal probability = share * v_load(score + k * tile->stride);
        v_store(score + k * tile->stride,
                weight * v_select(y == (double)k, -share * others, probability));
        if (tile->curvature)
            v_store_some(tile->curvature + k * tile->curvature_stride + i, probability, count);
    }
    return v_select(weight > 0.0, weight * (v_log1p((own - 1.0) + others) - own_score), 0.0);
}

static double evaluate(const tw_loss *loss, const tw_loss_tile *tile)
{
    vreal sum = {0};
    for (int64_t i = 0; i < tile->count; i += TW_LANES)
        sum += evaluate_vector(tile, loss->outputs, i);
    return v_sum(sum);
}

const tw_loss_type TW_VARIANT(tw_softmax_loss) = {
    .name = "softmax",
    .traits = TW_LOSS_SMOOTH | TW_LOSS_CONVEX | TW_LOSS_LIKELIHOOD,
    .link = TW_LINK_SOFTMAX,
    .most_curvature = 0.5,
    .evaluate = evaluate,
};
