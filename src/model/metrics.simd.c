#include "model/metrics.h"

#include "base/simd_math.h"

TW_INLINE vreal response(tw_link link, vreal z)
{
    if (link == TW_LINK_LOG)
        return v_exp(v_at_least(z, -700.0));
    if (link == TW_LINK_LOGIT)
        return 1.0 / (1.0 + v_exp(v_cap(v_at_least(-z, -700.0), 700.0)));
    return z;
}

static void add(tw_link link, int64_t count, const double *score, const double *y,
                const double *weight, double centre, double sums[TW_SUM_COUNT])
{
    vreal sum[TW_SUM_CORRECT] = {{0}};

    for (int64_t i = 0; i < count; i += TW_LANES) {
        const vreal w = v_weights_at(weight, i, count);
        const vreal z = v_select(w > 0.0, v_load(score + i), 0.0);
        const vreal truth = v_load_some(y + i, count - i);
        const vreal r = truth - response(link, z);
        const vreal called = v_select(z > 0.0, w, 0.0);

        sum[TW_SUM_WEIGHT] += w;
        sum[TW_SUM_SQUARED] += w * r * r;
        sum[TW_SUM_ABSOLUTE] += w * v_abs(r);
        sum[TW_SUM_COVERED] += v_select(r <= 0.0, w, 0.0);
        sum[TW_SUM_Y] += w * (truth - centre);
        sum[TW_SUM_Y_SQUARED] += w * (truth - centre) * (truth - centre);
        sum[TW_SUM_CALLED] += called;
        sum[TW_SUM_HITS] += called * truth;
    }
    for (int each = 0; each < TW_SUM_CORRECT; each++)
        sums[each] += v_sum(sum[each]);
}

const tw_residual_kernels TW_VARIANT(tw_residuals) = {.add = add};
