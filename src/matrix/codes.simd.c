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
    const int64_t first = product->rows.begin;
    const int64_t count = product->rows.end - first;
    const int32_t *codes = block->codes + first;

    for (int64_t k = 0; k < product->outputs; k++) {
        const double *in = product->in + k * product->in_stride;
        double *out = product->out + k * product->out_stride;
        for (int64_t i = 0; i < count; i++) {
            const int64_t column = tw_max(codes[i], 0);
            double x = tw_code_presence(codes[i]);
            if (values)
                x *= squared ? values[first + i] * values[first + i] : values[first + i];
            out[transposed ? column : i] += x * in[transposed ? i : column];
        }
    }
}

/* So few levels are worth copying to a table of the tile's own, whose first slot is for none. */
enum { FEW_LEVELS = 128 };

static void look_up(const tw_block *block, tw_range rows, const double *coef,
                    double *restrict scores)
{
    const int32_t *codes = block->codes + rows.begin;
    double table[1 + FEW_LEVELS];

    table[0] = 0.0;
    tw_copy(block->columns, coef, table + 1);
    for (int64_t i = 0; i < rows.end - rows.begin; i++)
        scores[i] += table[1 + (int64_t)codes[i]];
}

/* Neighbouring rows often share a level, and would wait for each other's sums: they take turns. */
static void tally(const tw_block *block, tw_range rows, const double *multipliers, double *sums)
{
    enum { TURNS = 4 };
    const int32_t *codes = block->codes + rows.begin;
    const int64_t count = rows.end - rows.begin;
    double table[1 + FEW_LEVELS][TURNS];
    int64_t i = 0;

    memset(table, 0, (size_t)(1 + block->columns) * sizeof table[0]);
    for (; i + TURNS <= count; i += TURNS) {
        double *cell[TURNS];
        double sum[TURNS];
        TW_UNROLL
        for (int turn = 0; turn < TURNS; turn++) {
            cell[turn] = &table[1 + (int64_t)codes[i + turn]][turn];
            sum[turn] = *cell[turn] + multipliers[i + turn];
        }
        TW_UNROLL
        for (int turn = 0; turn < TURNS; turn++)
            *cell[turn] = sum[turn];
    }
    for (; i < count; i++)
        table[1 + codes[i]][0] += multipliers[i];
    for (int64_t j = 0; j < block->columns; j++)
        sums[j] += (table[1 + j][0] + table[1 + j][2]) + (table[1 + j][1] + table[1 + j][3]);
}

TW_INLINE void multiply(const tw_block *block, const tw_product *product, bool transposed,
                        bool squared)
{
    if (block->values)
        multiply_codes(block, product, block->values, transposed, squared);
    else if (block->columns > tw_min(FEW_LEVELS, (product->rows.end - product->rows.begin) / 2))
        multiply_codes(block, product, NULL, transposed, squared);
    else
        for (int64_t k = 0; k < product->outputs; k++)
            (transposed ? tally : look_up)(block, product->rows,
                                           product->in + k * product->in_stride,
                                           product->out + k * product->out_stride);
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
