/* Compressed sparse rows. The types are passed as constants, so each pair gets its own loops. */
#include "matrix/kernels.h"
#include "matrix/scatter.h"

TW_INLINE void multiply_typed(const tw_block *block, const tw_product *product, tw_real_type type,
                              tw_index_type index_type, bool transposed, bool squared)
{
    const tw_entries e = {block->values, block->indices, type, index_type};
    const int64_t first = product->rows.begin;

    for (int64_t k = 0; k < product->outputs; k++) {
        const double *in = product->in + k * product->in_stride;
        double *out = product->out + k * product->out_stride;
        for (int64_t i = 0; i < product->rows.end - first; i++) {
            const tw_range row = {tw_index_at(block->starts, index_type, first + i),
                                  tw_index_at(block->starts, index_type, first + i + 1)};
            if (transposed)
                tw_scatter(e, row, in[i], squared, out);
            else
                out[i] += tw_gather(e, row, in);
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
