/* Compressed sparse rows. The types are passed as constants, so each pair gets its own loops. */
#include "base/simd.h"
#include "matrix/kernels.h"

typedef struct entries {
    const void *values, *indices;
    tw_real_type type;
    tw_index_type index_type;
} entries;

TW_INLINE double gather_row(entries e, tw_range row, const double *coef)
{
    enum { CHAINS = 4 }; /* independent sums hide the latency of an addition */
    double sum[CHAINS] = {0};
    int64_t at = row.begin;

    for (; at + CHAINS <= row.end; at += CHAINS) {
        TW_UNROLL
        for (int chain = 0; chain < CHAINS; chain++)
            sum[chain] += tw_real_at(e.values, e.type, at + chain) *
                          coef[tw_index_at(e.indices, e.index_type, at + chain)];
    }
    for (; at < row.end; at++)
        sum[0] += tw_real_at(e.values, e.type, at) * coef[tw_index_at(e.indices, e.index_type, at)];
    return (sum[0] + sum[1]) + (sum[2] + sum[3]);
}

TW_INLINE void scatter_row(entries e, tw_range row, double multiple, bool squared, double *sums)
{
    for (int64_t at = row.begin; at < row.end; at++) {
        const double x = tw_real_at(e.values, e.type, at);
        sums[tw_index_at(e.indices, e.index_type, at)] += multiple * (squared ? x * x : x);
    }
}

TW_INLINE void multiply_typed(const tw_block *block, const tw_product *product, tw_real_type type,
                              tw_index_type index_type, bool transposed, bool squared)
{
    const entries e = {block->values, block->indices, type, index_type};
    const int64_t first = product->rows.begin;

    for (int64_t k = 0; k < product->outputs; k++) {
        const double *in = product->in + k * product->in_stride;
        double *out = product->out + k * product->out_stride;
        for (int64_t i = 0; i < product->rows.end - first; i++) {
            const tw_range row = {tw_index_at(block->starts, index_type, first + i),
                                  tw_index_at(block->starts, index_type, first + i + 1)};
            if (transposed)
                scatter_row(e, row, in[i], squared, out);
            else
                out[i] += gather_row(e, row, in);
        }
    }
}

TW_INLINE void multiply(const tw_block *block, const tw_product *product, bool transposed,
                        bool squared)
{
    if (block->type == TW_FLOAT64 && block->index_type == TW_INT32)
        multiply_typed(block, product, TW_FLOAT64, TW_INT32, transposed, squared);
    else if (block->type == TW_FLOAT64)
        multiply_typed(block, product, TW_FLOAT64, TW_INT64, transposed, squared);
    else if (block->index_type == TW_INT32)
        multiply_typed(block, product, TW_FLOAT32, TW_INT32, transposed, squared);
    else
        multiply_typed(block, product, TW_FLOAT32, TW_INT64, transposed, squared);
}

static void scores(const tw_block *block, const tw_product *product)
{
    multiply(block, product, false, false);
}

static void accumulate(const tw_block *block, const tw_product *product)
{
    multiply(block, product, true, false);
}

static void squares(const tw_block *block, const tw_product *product)
{
    multiply(block, product, true, true);
}

const tw_block_kernels TW_VARIANT(tw_csr_kernels) = {scores, accumulate, squares};
