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

static tw_extent extent(int64_t size, const double *values, const double *weight)
{
    /* Adding this rounds a smaller magnitude to a whole number; a larger one is whole already. */
    const double ROUNDER = 0x1p52;
    vreal least = v_splat(INFINITY);
    vreal greatest = v_splat(-INFINITY);
    vmask fractional = v_first(0);

    for (int64_t i = 0; i < size; i += TW_LANES) {
        const vmask counts = v_weights_at(weight, i, size) > 0.0;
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

const tw_scan_kernels TW_VARIANT(tw_scan) = {
    .all_finite = all_finite,
    .extent = extent,
};
