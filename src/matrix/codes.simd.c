/* Blocks with one entry in a row: category codes, and the intercept's ones. */
#include "base/simd.h"
#include "base/vector.h"
#include "matrix/kernels.h"

static void ones_scores(const tw_block *block, const tw_product *product)
{
    const int64_t count = product->rows.end - product->rows.begin;
    for (int64_t k = 0; k < product->outputs; k++) {
        const double intercept = product->in[k * product->in_stride];
        double *scores = product->out + k * product->out_stride;
        for (int64_t i = 0; i < count; i++)
            scores[i] += intercept;
    }
}

static void ones_accumulate(const tw_block *block, const tw_product *product)
{
    const int64_t count = product->rows.end - product->rows.begin;
    for (int64_t k = 0; k < product->outputs; k++)
        product->out[k * product->out_stride] +=
            tw_sum(count, product->in + k * product->in_stride);
}

const tw_block_kernels TW_VARIANT(tw_ones_kernels) = {ones_scores, ones_accumulate,
                                                      ones_accumulate};

TW_INLINE void multiply_codes(const tw_block *block, const tw_product *product,
                              const double *values, bool transposed, bool squared)
{
    /* A row with no level multiplies column 0 by zero: a branch here would often be mispredicted.
     */
    static const double PRESENT[] = {0.0, 1.0};
    const int64_t first = product->rows.begin;
    const int64_t count = product->rows.end - first;
    const int32_t *codes = block->codes + first;

    for (int64_t k = 0; k < product->outputs; k++) {
        const double *in = product->in + k * product->in_stride;
        double *out = product->out + k * product->out_stride;
        for (int64_t i = 0; i < count; i++) {
            const int64_t column = tw_max(codes[i], 0);
            double x = PRESENT[codes[i] >= 0];
            if (values)
                x *= squared ? values[first + i] * values[first + i] : values[first + i];
            out[transposed ? column : i] += x * in[transposed ? i : column];
        }
    }
}

TW_INLINE void multiply(const tw_block *block, const tw_product *product, bool transposed,
                        bool squared)
{
    if (block->values)
        multiply_codes(block, product, block->values, transposed, squared);
    else
        multiply_codes(block, product, NULL, transposed, squared);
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

const tw_block_kernels TW_VARIANT(tw_codes_kernels) = {scores, accumulate, squares};
