#include "matrix/columns.h"

#include "base/simd.h"
#include "base/vector.h"

/* Independent sums hide the latency of an addition. */
enum { CHAINS = 4 };

/* Callers pass a constant NULL for `weights`, so each case compiles to a loop of its own. */
TW_INLINE double sparse_dot(tw_column column, const double *weights, const double *vector)
{
    double sum[CHAINS] = {0};
    int64_t at = 0;

    for (; at + CHAINS <= column.count; at += CHAINS) {
        TW_UNROLL
        for (int chain = 0; chain < CHAINS; chain++) {
            const int64_t i = column.rows[at + chain];
            sum[chain] +=
                column.values[at + chain] * (weights ? weights[i] * vector[i] : vector[i]);
        }
    }
    for (; at < column.count; at++) {
        const int64_t i = column.rows[at];
        sum[0] += column.values[at] * (weights ? weights[i] * vector[i] : vector[i]);
    }
    return (sum[0] + sum[1]) + (sum[2] + sum[3]);
}

static double dot(const tw_column *column, const double *weights, const double *vector)
{
    if (column->rows)
        return weights ? sparse_dot(*column, weights, vector) : sparse_dot(*column, NULL, vector);
    if (!weights)
        return tw_dot(column->count, column->values, vector);

    vreal sum = {0};
    for (int64_t i = 0, left = column->count; left > 0; i += TW_LANES, left -= TW_LANES)
        sum += v_load_some(column->values + i, left) * v_load_some(weights + i, left) *
               v_load_some(vector + i, left);
    return v_sum(sum);
}

static void add(const tw_column *column, double multiple, const double *weights,
                double *restrict vector)
{
    const int64_t count = column->count;
    const uint32_t *rows = column->rows;
    const double *values = column->values;

    if (rows && weights)
        for (int64_t at = 0; at < count; at++)
            vector[rows[at]] += multiple * values[at] * weights[rows[at]];
    else if (rows)
        for (int64_t at = 0; at < count; at++)
            vector[rows[at]] += multiple * values[at];
    else if (weights)
        for (int64_t i = 0; i < count; i++)
            vector[i] += multiple * values[i] * weights[i];
    else
        tw_add_scaled(count, vector, multiple, values, vector);
}

static double squares(const tw_column *column, const double *diagonal, const double *less)
{
    double sum = 0.0;

    if (!column->rows && !less)
        return dot(column, diagonal, column->values);
    for (int64_t at = 0; at < column->count; at++) {
        const int64_t i = column->rows ? column->rows[at] : at;
        sum += column->values[at] * column->values[at] *
               (less ? diagonal[i] - less[i] * less[i] : diagonal[i]);
    }
    return sum;
}

const tw_column_kernels TW_VARIANT(tw_column_kernel) = {dot, add, squares};
