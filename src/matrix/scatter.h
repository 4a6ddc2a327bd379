/* The two loops of sparse arithmetic. Callers pass the types as constants, to get loops of their
 * own. */
#ifndef TW_MATRIX_SCATTER_H
#define TW_MATRIX_SCATTER_H

#include "base/simd.h"
#include "base/threads.h"
#include "read/elements.h"

enum { TW_SCATTER_GROUP = 8 };

typedef struct tw_entries {
    const void *values, *indices;
    tw_real_type type;
    tw_index_type index_type;
} tw_entries;

/* The dot product of some entries with a dense vector. */
TW_INLINE double tw_gather(tw_entries e, tw_range range, const double *dense)
{
    enum { CHAINS = 4 }; /* independent sums hide the latency of an addition */
    double sum[CHAINS] = {0};
    int64_t at = range.begin;

    for (; at + CHAINS <= range.end; at += CHAINS) {
        TW_UNROLL
        for (int chain = 0; chain < CHAINS; chain++)
            sum[chain] += tw_real_at(e.values, e.type, at + chain) *
                          dense[tw_index_at(e.indices, e.index_type, at + chain)];
    }
    for (; at < range.end; at++)
        sum[0] +=
            tw_real_at(e.values, e.type, at) * dense[tw_index_at(e.indices, e.index_type, at)];
    return (sum[0] + sum[1]) + (sum[2] + sum[3]);
}

/* All loads come first: a load may be held up until every earlier store has its address. */
TW_INLINE void tw_scatter_group(tw_entries e, int64_t at, int count, double multiple, bool squared,
                                double *dense)
{
    int64_t index[TW_SCATTER_GROUP];
    double sum[TW_SCATTER_GROUP];

    TW_UNROLL
    for (int k = 0; k < count; k++) {
        const double x = tw_real_at(e.values, e.type, at + k);
        index[k] = tw_index_at(e.indices, e.index_type, at + k);
        sum[k] = dense[index[k]] + multiple * (squared ? x * x : x);
    }
    TW_UNROLL
    for (int k = 0; k < count; k++)
        dense[index[k]] = sum[k];
}

/* Adds a multiple of some entries, or of their squares, whose indices must be distinct. */
TW_INLINE void tw_scatter(tw_entries e, tw_range range, double multiple, bool squared,
                          double *dense)
{
    int64_t at = range.begin;
    for (; at + TW_SCATTER_GROUP <= range.end; at += TW_SCATTER_GROUP)
        tw_scatter_group(e, at, TW_SCATTER_GROUP, multiple, squared, dense);
    for (; at < range.end; at++)
        tw_scatter_group(e, at, 1, multiple, squared, dense);
}

#endif
