/* Single passes over columns of numbers. A NULL `weight` is 1 for every row. */
#ifndef TW_PREPARE_SCAN_H
#define TW_PREPARE_SCAN_H

#include <thalweg/data.h>

#include "base/isa.h"

/* Of the numbers in the rows that weigh more than 0. NaN is passed over. */
typedef struct tw_extent {
    double least, greatest; /* +inf and -inf if there are none */
    bool whole;
} tw_extent;

typedef struct tw_weighted {
    double value, weight;
} tw_weighted;

/* How the weight of a column's numbers lies about the interval [low, high]. */
typedef struct tw_bracket {
    double low, high;
    double below_low, through_low, through_high, total;
    tw_weighted *inside; /* the numbers strictly between; room for every row and one more */
    int64_t inside_count;
} tw_bracket;

typedef struct tw_scan_kernels {
    bool (*all_finite)(int64_t size, const void *values, tw_real_type type);
    tw_extent (*extent)(int64_t size, const double *values, const double *weight);
    void (*bracket)(int64_t size, const double *values, const double *weight, tw_bracket *bracket);
} tw_scan_kernels;

TW_DECLARE_VARIANTS(const tw_scan_kernels, tw_scan);

static inline bool tw_all_finite(int64_t size, const double *values)
{
    return TW_PICK(tw_scan)->all_finite(size, values, TW_FLOAT64);
}

static inline tw_extent tw_extent_of(int64_t size, const double *values, const double *weight)
{
    return TW_PICK(tw_scan)->extent(size, values, weight);
}

/*
 * The median of the numbers, with weights as repeated rows, or NaN if none has any weight. There
 * must be no infinity. `scratch` has room for size + 2.
 */
double tw_median(int64_t size, const double *values, const double *weight, tw_weighted *scratch);

#endif
