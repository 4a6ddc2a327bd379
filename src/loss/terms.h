/*
 * For a loss with one output. The file that includes this defines `terms`, its formula, and gets
 * `evaluate` and `derivatives`. Terms that a caller ignores vanish when the formula is inlined.
 */
#ifndef TW_LOSS_TERMS_H
#define TW_LOSS_TERMS_H

#include "base/simd_math.h"
#include "loss/builtin.h"

typedef struct loss_terms {
    vreal value, slope, curvature;
} loss_terms;

TW_INLINE loss_terms terms(vreal z, vreal y, double parameter);

/* Selecting, not multiplying by zero, so that an overflow in a row of no weight has no effect. */
TW_INLINE loss_terms weigh(loss_terms t, vreal weight)
{
    const vmask counts = weight > 0.0;
    return (loss_terms){v_select(counts, weight * t.value, 0.0),
                        v_select(counts, weight * t.slope, 0.0),
                        v_select(counts, weight * t.curvature, 0.0)};
}

TW_INLINE vreal evaluate_vector(const tw_loss_tile *tile, double parameter, int64_t i,
                                int64_t count)
{
    loss_terms t = terms(v_load(tile->score + i), v_load_some(tile->y + i, count), parameter);
    if (tile->weight)
        t = weigh(t, v_load_some(tile->weight + i, count));
    else if (count < TW_LANES)
        t.value = v_select(v_first(count), t.value, 0.0);

    v_store(tile->score + i, t.slope);
    if (tile->curvature)
        v_store_some(tile->curvature + i, t.curvature, count);
    return t.value;
}

static double evaluate(const tw_loss *loss, const tw_loss_tile *rows)
{
    const tw_loss_tile tile = *rows; /* a copy, which the stores cannot alias */
    const double parameter = loss->parameter;
    vreal sum = {0};
    int64_t i = 0;

    for (; i + TW_LANES <= tile.count; i += TW_LANES)
        sum += evaluate_vector(&tile, parameter, i, TW_LANES);
    if (i < tile.count)
        sum += evaluate_vector(&tile, parameter, i, tile.count - i);
    return v_sum(sum);
}

static tw_loss_derivatives derivatives(const tw_loss *loss, double z, double y)
{
    const loss_terms t = terms(v_splat(z), v_splat(y), loss->parameter);
    return (tw_loss_derivatives){t.slope[0], t.curvature[0]};
}

/* The limit of x log(x) at 0 is 0. */
static inline double x_log_x(double x)
{
    return x > 0.0 ? x * log(x) : 0.0;
}

/* Below this an exponential is as good as zero, and slow to compute. */
TW_INLINE vreal v_exp_floored(vreal x)
{
    return v_exp(v_at_least(x, -700.0));
}

#endif
