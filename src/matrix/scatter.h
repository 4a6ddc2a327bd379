/*
 * The two loops of sparse arithmetic. Callers pass the types as constants, to get loops of their
 * own. Entries go by groups, and the last group overlaps the one before it, so that a row ends
 * with one unforeseeable branch and not two.
 */
#ifndef TW_MATRIX_SCATTER_H
#define TW_MATRIX_SCATTER_H

#include "base/simd.h"
#include "base/threads.h"
#include "read/elements.h"

/* Wider groups, and the processor's own gathers and scatters, are slower. */
enum { TW_GROUP_SIZE = TW_LANES == 2 ? 2 : 4 };

typedef double vgroup __attribute__((vector_size(TW_GROUP_SIZE * sizeof(double))));
typedef int64_t vgroup_mask __attribute__((vector_size(sizeof(vgroup))));

typedef struct tw_entries {
    const void *values, *indices;
    tw_real_type type;
    tw_index_type index_type;
} tw_entries;

TW_INLINE vgroup tw_group_values(tw_entries e, int64_t at, bool squared)
{
    vgroup x;
    TW_UNROLL
    for (int k = 0; k < TW_GROUP_SIZE; k++)
        x[k] = tw_real_at(e.values, e.type, at + k);
    return squared ? x * x : x;
}

TW_INLINE vgroup tw_group_load(tw_entries e, int64_t at, const double *dense)
{
    vgroup x;
    TW_UNROLL
    for (int k = 0; k < TW_GROUP_SIZE; k++)
        x[k] = dense[tw_index_at(e.indices, e.index_type, at + k)];
    return x;
}

TW_INLINE void tw_group_store(tw_entries e, int64_t at, vgroup x, double *dense)
{
    TW_UNROLL
    for (int k = 0; k < TW_GROUP_SIZE; k++)
        dense[tw_index_at(e.indices, e.index_type, at + k)] = x[k];
}

/* The dot product of some entries with a dense vector. */
TW_INLINE double tw_gather(tw_entries e, tw_range range, const double *dense)
{
    static const int64_t SEEN[] = {-1, -1, -1, -1, 0, 0, 0, 0};
    const int64_t last = range.end - TW_GROUP_SIZE;
    double sum = 0.0;

    if (last < range.begin) {
        for (int64_t at = range.begin; at < range.end; at++)
            sum +=
                tw_real_at(e.values, e.type, at) * dense[tw_index_at(e.indices, e.index_type, at)];
        return sum;
    }

    vgroup sums = {0};
    int64_t at = range.begin;
    for (; at < last; at += TW_GROUP_SIZE)
        sums += tw_group_values(e, at, false) * tw_group_load(e, at, dense);

    vgroup_mask seen;
    memcpy(&seen, SEEN + 4 - (at - last), sizeof seen);
    sums += (vgroup)(~seen & (vgroup_mask)(tw_group_values(e, last, false) *
                                           tw_group_load(e, last, dense)));
    sum = sums[0] + sums[TW_GROUP_SIZE / 2];
    return TW_GROUP_SIZE == 2 ? sum : sum + (sums[1] + sums[TW_GROUP_SIZE - 1]);
}

/* Adds a multiple of some entries, or of their squares, whose indices must be distinct. */
TW_INLINE void tw_scatter(tw_entries e, tw_range range, double multiple, bool squared,
                          double *dense)
{
    const int64_t last = range.end - TW_GROUP_SIZE;

    if (last < range.begin) {
        for (int64_t at = range.begin; at < range.end; at++) {
            const double x = tw_real_at(e.values, e.type, at);
            dense[tw_index_at(e.indices, e.index_type, at)] += multiple * (squared ? x * x : x);
        }
        return;
    }

    /* It is read first and written last, so an entry in two groups is added once. */
    const vgroup end = tw_group_load(e, last, dense) + multiple * tw_group_values(e, last, squared);
    for (int64_t at = range.begin; at < last; at += TW_GROUP_SIZE)
        tw_group_store(
            e, at, tw_group_load(e, at, dense) + multiple * tw_group_values(e, at, squared), dense);
    tw_group_store(e, last, end, dense);
}

#endif
