/* Arithmetic on whole arrays. Sums are taken in a fixed order, so results repeat. */
#ifndef TW_BASE_VECTOR_H
#define TW_BASE_VECTOR_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/isa.h"

typedef struct tw_vector_kernels {
    double (*dot)(int64_t size, const double *a, const double *b);
    double (*weighted_square)(int64_t size, const double *weights, const double *a);
    double (*sum)(int64_t size, const double *a);
    void (*add_scaled)(int64_t size, const double *a, double scale, const double *b, double *out);
} tw_vector_kernels;

TW_DECLARE_VARIANTS(const tw_vector_kernels, tw_vector);

static inline double tw_dot(int64_t size, const double *a, const double *b)
{
    return TW_PICK(tw_vector)->dot(size, a, b);
}

static inline double tw_weighted_square(int64_t size, const double *weights, const double *a)
{
    return TW_PICK(tw_vector)->weighted_square(size, weights, a);
}

static inline double tw_sum(int64_t size, const double *a)
{
    return TW_PICK(tw_vector)->sum(size, a);
}

/* out = a + scale * b, where `out` may be `a` or `b`. */
static inline void tw_add_scaled(int64_t size, const double *a, double scale, const double *b,
                                 double *out)
{
    TW_PICK(tw_vector)->add_scaled(size, a, scale, b, out);
}

static inline void tw_copy(int64_t size, const double *from, double *to)
{
    memcpy(to, from, (size_t)size * sizeof *to);
}

static inline void tw_zero(int64_t size, double *values)
{
    memset(values, 0, (size_t)size * sizeof *values);
}

static inline void tw_fill(int64_t size, double value, double *values)
{
    for (int64_t i = 0; i < size; i++)
        values[i] = value;
}

static inline void tw_scale(int64_t size, double scale, double *values)
{
    for (int64_t i = 0; i < size; i++)
        values[i] *= scale;
}

#endif
