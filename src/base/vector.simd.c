#include "base/vector.h"

#include "base/simd.h"

/* Independent sums hide the latency of an addition. */
enum { CHAINS = 4, STRIDE = CHAINS * TW_LANES };

/* Sums a times the given power of b: 0, 1 or 2. */
TW_INLINE double sum_of_products(int64_t size, const double *a, const double *b, int power)
{
    vreal sum[CHAINS] = {{0}};
    int64_t i = 0;

    for (; i + STRIDE <= size; i += STRIDE) {
        TW_UNROLL
        for (int64_t chain = 0; chain < CHAINS; chain++) {
            const int64_t at = i + chain * TW_LANES;
            const vreal first = power == 2 ? v_load(a + at) * v_load(b + at) : v_load(a + at);
            sum[chain] += power > 0 ? first * v_load(b + at) : first;
        }
    }
    double total = i > 0 ? v_sum((sum[0] + sum[1]) + (sum[2] + sum[3])) : 0.0;
    for (; i < size; i++)
        total += power == 2 ? a[i] * b[i] * b[i] : power == 1 ? a[i] * b[i] : a[i];
    return total;
}

static double dot(int64_t size, const double *a, const double *b)
{
    return sum_of_products(size, a, b, 1);
}

static double weighted_square(int64_t size, const double *weights, const double *a)
{
    return sum_of_products(size, weights, a, 2);
}

static double sum(int64_t size, const double *a)
{
    return sum_of_products(size, a, NULL, 0);
}

static void add_scaled(int64_t size, const double *a, double scale, const double *b, double *out)
{
    int64_t i = 0;
    for (; i + TW_LANES <= size; i += TW_LANES)
        v_store(out + i, v_load(a + i) + scale * v_load(b + i));
    for (; i < size; i++)
        out[i] = a[i] + scale * b[i];
}

const tw_vector_kernels TW_VARIANT(tw_vector) = {
    .dot = dot, .weighted_square = weighted_square, .sum = sum, .add_scaled = add_scaled};
