/* Quantiles by selection, in linear time. Weights count as repeated values. */
#ifndef TW_BASE_QUANTILE_H
#define TW_BASE_QUANTILE_H

#include "base/cluster.h"
#include "base/isa.h"

/*
 * The least value with at least `share` of the weight at or below it; where exactly that share is,
 * midway to the next. `weights` may be NULL, and NaN and values of weight 0 are ignored. NaN
 * if there are none.
 */
tw_status tw_quantile(const double *values, const double *weights, int64_t count, double share,
                      double *quantile, tw_error *err);

/* The same over all ranks' values, none of which leaves its rank. */
tw_status tw_cluster_quantile(tw_cluster *cluster, const double *values, const double *weights,
                              int64_t count, double share, double *quantile, tw_error *err);

typedef struct tw_weighted {
    double value, weight;
} tw_weighted;

/* How the weight lies about an interval. The ends are only weighed, since they may be mostly ties.
 */
typedef struct tw_bracket {
    double low, high;
    double below, at_low, at_high, above, total;
    tw_weighted *inside; /* the values strictly between; room for all and one more */
    int64_t inside_count;
} tw_bracket;

typedef struct tw_bracket_kernels {
    void (*weigh)(int64_t count, const double *values, const double *weights, tw_bracket *bracket);
} tw_bracket_kernels;

TW_DECLARE_VARIANTS(const tw_bracket_kernels, tw_bracketing);

#endif
