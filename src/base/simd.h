/* Vector types for *.simd.c files. Arithmetic and comparisons use C's own operators. */
#ifndef TW_BASE_SIMD_H
#define TW_BASE_SIMD_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "base/isa.h"

#if defined(__AVX512F__)
#define TW_LANES 8
#elif defined(__AVX2__)
#define TW_LANES 4
#else
#define TW_LANES 2
#endif

#define TW_INLINE static inline __attribute__((always_inline))

/* For a loop of constant length whose arrays must live in registers. */
#define TW_UNROLL _Pragma("GCC unroll 16")

typedef double vreal __attribute__((vector_size(TW_LANES * sizeof(double))));
typedef __typeof__((vreal){0} < 0.0) vmask;

TW_INLINE vreal v_splat(double value)
{
    return value - (vreal){0}; /* exact even for -0, so it compiles to a bare broadcast */
}

TW_INLINE vreal v_load(const double *from)
{
    vreal v;
    memcpy(&v, from, sizeof v);
    return v;
}

TW_INLINE vreal v_load_floats(const float *from)
{
    vreal v;
    TW_UNROLL
    for (int lane = 0; lane < TW_LANES; lane++)
        v[lane] = from[lane];
    return v;
}

TW_INLINE void v_store(double *to, vreal v)
{
    memcpy(to, &v, sizeof v);
}

/* The first `count` lanes, or all if `count` is larger; the others are zero. */
TW_INLINE vreal v_load_some(const double *from, int64_t count)
{
    if (count >= TW_LANES)
        return v_load(from);
    vreal v = {0};
    TW_UNROLL
    for (int lane = 0; lane < TW_LANES - 1; lane++)
        v[lane] = lane < count ? from[lane] : 0.0;
    return v;
}

TW_INLINE void v_store_some(double *to, vreal v, int64_t count)
{
    if (count >= TW_LANES) {
        v_store(to, v);
        return;
    }
    TW_UNROLL
    for (int lane = 0; lane < TW_LANES - 1; lane++)
        if (lane < count)
            to[lane] = v[lane];
}

TW_INLINE vreal v_lane_numbers(void)
{
    static const double LANE[TW_MAX_LANES] = {0, 1, 2, 3, 4, 5, 6, 7};
    return v_load(LANE);
}

/* True in the first `count` lanes. */
TW_INLINE vmask v_first(int64_t count)
{
    return v_lane_numbers() < (double)count;
}

TW_INLINE vreal v_choose(vmask where, vreal yes, vreal no)
{
    return (vreal)((where & (vmask)yes) | (~where & (vmask)no));
}

/* Either branch may be a scalar. */
#define v_select(where, yes, no) v_choose(where, (yes) - (vreal){0}, (no) - (vreal){0})

/* The weights of the rows from `at` on, where NULL stands for ones; 0 from row `count` on. */
TW_INLINE vreal v_weights_at(const double *weights, int64_t at, int64_t count)
{
    if (weights)
        return v_load_some(weights + at, count - at);
    return count - at >= TW_LANES ? v_splat(1.0) : v_select(v_first(count - at), 1.0, 0.0);
}

TW_INLINE bool v_any(vmask where)
{
    int64_t any = 0;
    TW_UNROLL
    for (int lane = 0; lane < TW_LANES; lane++)
        any |= where[lane];
    return any != 0;
}

TW_INLINE double v_sum(vreal v)
{
    TW_UNROLL
    for (int width = TW_LANES / 2; width > 0; width /= 2) {
        TW_UNROLL
        for (int lane = 0; lane < width; lane++)
            v[lane] += v[lane + width];
    }
    return v[0];
}

TW_INLINE vreal v_abs(vreal v)
{
    return (vreal)((vmask)v & INT64_MAX);
}

/* These four keep a NaN in their first argument. */
TW_INLINE vreal v_min(vreal a, vreal b)
{
    return v_choose(b < a, b, a);
}

TW_INLINE vreal v_max(vreal a, vreal b)
{
    return v_choose(b > a, b, a);
}

TW_INLINE vreal v_cap(vreal v, double most)
{
    return v_min(v, v_splat(most));
}

TW_INLINE vreal v_at_least(vreal v, double least)
{
    return v_max(v, v_splat(least));
}

TW_INLINE vreal v_sqrt(vreal v)
{
    TW_UNROLL
    for (int lane = 0; lane < TW_LANES; lane++)
        v[lane] = sqrt(v[lane]);
    return v;
}

#endif
