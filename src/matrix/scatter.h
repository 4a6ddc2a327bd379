/*
 * The two loops of sparse arithmetic. Callers pass the types as constants, to get loops of their
 * own. Entries go by groups, and the last group overlaps the one before it, so that a row ends
 * with one unforeseeable branch and not two.
 */
#ifndef TW_MATRIX_SCATTER_H
#define TW_MATRIX_SCATTER_H

#include "base/simd.h"
#include "base/threads.h"
#include "matrix/matrix.h"

/* Wider groups, and the processor's own gathers and scatters, are slower. */
enum { TW_GROUP_SIZE = TW_LANES == 2 ? 2 : 4 };

typedef double vgroup __attribute__((vector_size(TW_GROUP_SIZE * sizeof(double))));
typedef int64_t vgroup_mask __attribute__((vector_size(sizeof(vgroup))));

typedef struct tw_entries {
    const void *values, *indices;
    tw_real_type type;
    tw_index_type index_type;
} tw_entries;

TW_INLINE tw_entries tw_entries_of(const tw_block *block)
{
    return (tw_entries){block->values, block->indices, block->type, block->index_type};
}

/* The entries of a row of a CSR block. */
TW_INLINE tw_range tw_row_range(const tw_block *block, int64_t row)
{
    return (tw_range){tw_index_at(block->starts, block->index_type, row),
                      tw_index_at(block->starts, block->index_type, row + 1)};
}

/* For rows visited at random. The processor itself follows a long one once it is under way. */
TW_INLINE void tw_prefetch_range(const void *array, tw_range range, size_t size)
{
    enum { LINE = 64, MOST_BYTES = 2048 };
    const char *bytes = (const char *)array + (size_t)range.begin * size;
    const int64_t length = tw_min((range.end - range.begin) * (int64_t)size, MOST_BYTES);

    for (int64_t at = 0; at < length; at += (int64_t)2 * LINE) {
        __builtin_prefetch(bytes + at);
        __builtin_prefetch(bytes + tw_min(at + LINE, length - 1));
    }
    __builtin_prefetch(bytes + length - 1);
}

TW_INLINE void tw_prefetch_entries(tw_entries e, tw_range range)
{
    tw_prefetch_range(e.values, range, tw_real_size(e.type));
    tw_prefetch_range(e.indices, range, tw_index_size(e.index_type));
}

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

TW_INLINE double tw_group_sum(vgroup x)
{
    const double sum = x[0] + x[TW_GROUP_SIZE / 2];
    return TW_GROUP_SIZE == 2 ? sum : sum + (x[1] + x[TW_GROUP_SIZE - 1]);
}

/* The dot product of some entries with a dense vector. */
TW_INLINE double tw_gather(tw_entries e, tw_range range, const double *dense)
{
    static const int64_t SEEN[] = {-1, -1, -1, -1, 0, 0, 0, 0};
    const int64_t last = range.end - TW_GROUP_SIZE;

    if (last < range.begin) {
        double sum = 0.0;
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
    return tw_group_sum(sums);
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
