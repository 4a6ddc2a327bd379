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

typedef struct tw_scan_kernels {
    bool (*all_finite)(int64_t size, const void *values, tw_real_type type);
    tw_extent (*extent)(int64_t size, const double *values, const double *weight);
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

#endif
