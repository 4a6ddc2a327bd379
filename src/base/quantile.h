/* Quantiles by selection, in linear time. Weights count as repeated values. */
#ifndef TW_BASE_QUANTILE_H
#define TW_BASE_QUANTILE_H

#include "base/memory.h"

/*
 * The least value with at least `share` of the weight at or below it; where exactly that share is,
 * midway to the next. `weights` may be NULL, and values of weight 0 are ignored. NaN if there are
 * none.
 */
tw_status tw_quantile(const double *values, const double *weights, int64_t count, double share,
                      double *quantile, tw_error *err);

#endif
