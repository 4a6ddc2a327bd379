#include "prepare/scan.h"

#include "base/simd.h"

static bool all_finite(int64_t size, const void *values, tw_real_type type)
{
    /* x * 0 is NaN for a NaN or an infinity, and zero otherwise. */
    const double *doubles = values;
    const float *floats = values;
    vmask irregular = v_first(0);
    int64_t i = 0;

    for (; i + TW_LANES <= size; i += TW_LANES) {
        const vreal x = type == TW_FLOAT64 ? v_load(doubles + i) : v_load_floats(floats + i);
        irregular |= x * 0.0 != 0.0;
    }
    bool finite = !v_any(irregular);
    for (; i < size; i++)
        finite &= isfinite(type == TW_FLOAT64 ? doubles[i] : floats[i]) != 0;
    return finite;
}

/* The weights of the rows from `at` on; 0 past the end. */
TW_INLINE vreal weights_at(const double *weight, int64_t at, int64_t size)
{
    if (weight)
        return v_load_some(weight + at, size - at);
    return size - at >= TW_LANES ? v_splat(1.0) : v_select(v_first(size - at), 1.0, 0.0);
}

static tw_extent extent(int64_t size, const double *values, const double *weight)
{
    /* Adding this rounds a smaller magnitude to a whole number; a larger one is whole already. */
    const double ROUNDER = 0x1p52;
    vreal least = v_splat(INFINITY);
    vreal greatest = v_splat(-INFINITY);
    vmask fractional = v_first(0);

    for (int64_t i = 0; i < size; i += TW_LANES) {
        const vmask counts = weights_at(weight, i, size) > 0.0;
        const vreal x = v_select(counts, v_load_some(values + i, size - i), (double)NAN);
        const vreal magnitude = v_abs(x);
        least = v_min(least, x);
        greatest = v_max(greatest, x);
        fractional |= (magnitude < ROUNDER) & ((magnitude + ROUNDER) - ROUNDER != magnitude);
    }

    tw_extent found = {.least = INFINITY, .greatest = -INFINITY, .whole = !v_any(fractional)};
    for (int lane = 0; lane < TW_LANES; lane++) {
        found.least = least[lane] < found.least ? least[lane] : found.least;
        found.greatest = greatest[lane] > found.greatest ? greatest[lane] : found.greatest;
    }
    return found;
}

static void bracket(int64_t size, const double *values, const double *weight, tw_bracket *found)
{
    const double low = found->low;
    const double high = found->high;
    tw_weighted *inside = found->inside;
    vreal below_low = {0}, through_low = {0}, through_high = {0}, total = {0};

    for (int64_t i = 0; i < size; i += TW_LANES) {
        const vreal x = v_load_some(values + i, size - i);
        const vreal w = weights_at(weight, i, size);
        below_low += v_select(x < low, w, 0.0);
        through_low += v_select(x <= low, w, 0.0);
        through_high += v_select(x <= high, w, 0.0);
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
    found->below_low = v_sum(below_low);
    found->through_low = v_sum(through_low);
    found->through_high = v_sum(through_high);
    found->total = v_sum(total);
    found->inside_count = inside - found->inside;
}

const tw_scan_kernels TW_VARIANT(tw_scan) = {
    .all_finite = all_finite,
    .extent = extent,
    .bracket = bracket,
};
