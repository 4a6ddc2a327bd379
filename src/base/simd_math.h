/* Elementary functions of vectors, from SLEEF, or from glibc's libmvec where that is faster. */
#ifndef TW_BASE_SIMD_MATH_H
#define TW_BASE_SIMD_MATH_H

#include <sleef.h>

#include "base/simd.h"

#if TW_LANES == 8
#define TW_SLEEF(name) Sleef_##name##d8_u10avx512f
#define TW_MVEC(name) _ZGVeN8v_##name
#elif TW_LANES == 4
#define TW_SLEEF(name) Sleef_##name##d4_u10avx2
#define TW_MVEC(name) _ZGVdN4v_##name
#else
#define TW_SLEEF(name) Sleef_##name##d2_u10
#define TW_MVEC(name) _ZGVbN2v_##name
#endif

#ifdef TW_HAVE_MVEC
__attribute__((const)) vreal TW_MVEC(exp)(vreal);
__attribute__((const)) vreal TW_MVEC(log)(vreal);
#define TW_FASTEST TW_MVEC
#else
#define TW_FASTEST TW_SLEEF
#endif

/* libmvec is twenty times slower where the result underflows, so keep arguments above -708. */
TW_INLINE vreal v_exp(vreal x)
{
    return TW_FASTEST(exp)(x);
}

TW_INLINE vreal v_log(vreal x)
{
    return TW_FASTEST(log)(x);
}

/* For finite x above -1. The quotient restores what rounding 1 + x lost. */
TW_INLINE vreal v_log1p(vreal x)
{
    const vreal sum = 1.0 + x;
    return v_log(sum) + (x - (sum - 1.0)) / sum;
}

#endif
