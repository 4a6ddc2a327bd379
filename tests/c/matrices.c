#include "matrices.h"

double *random_normals(tw_random *random, int64_t count, tw_arena *arena)
{
    double *values = TW_NEW(arena, double, count);
    for (int64_t i = 0; i < count; i++)
        values[i] = tw_random_normal(random);
    return values;
}

double *random_weights(tw_random *random, int64_t count, tw_arena *arena)
{
    double *weights = TW_NEW(arena, double, count);
    for (int64_t i = 0; i < count; i++)
        weights[i] =
            i > 0 && tw_random_below(random, 5) == 0 ? 0.0 : 3.0 * tw_random_uniform(random);
    return weights;
}

typedef struct builder {
    tw_random *random;
    tw_arena *arena;
    int64_t rows, stride;
    double *plain; /* this block's first column */
} builder;

static void *new_values(const builder *b, const tw_block *block, int64_t count)
{
    return tw_arena_alloc(b->arena, count,
                          block->type == TW_FLOAT32 ? sizeof(float) : sizeof(double));
}

/* Stores a random value that either type holds exactly, and records it in the twin. */
static void draw(const builder *b, const tw_block *block, void *values, int64_t at, int64_t row,
                 int64_t column)
{
    const float value = (float)tw_random_normal(b->random);
    if (block->type == TW_FLOAT32)
        ((float *)values)[at] = value;
    else
        ((double *)values)[at] = value;
    b->plain[row * b->stride + column] = value - (block->centre ? block->centre[column] : 0.0);
}

static void fill_rows(const builder *b, tw_block *block)
{
    block->row_stride = block->columns + tw_random_below(b->random, 3);
    void *values = new_values(b, block, (b->rows - 1) * block->row_stride + block->columns);
    for (int64_t i = 0; i < b->rows; i++)
        for (int64_t j = 0; j < block->columns; j++)
            draw(b, block, values, i * block->row_stride + j, i, j);
    block->values = values;
}

static void fill_columns(const builder *b, tw_block *block)
{
    const void **columns = TW_NEW(b->arena, const void *, block->columns);
    for (int64_t j = 0; j < block->columns; j++) {
        void *values = new_values(b, block, b->rows);
        for (int64_t i = 0; i < b->rows; i++)
            draw(b, block, values, i, i, j);
        columns[j] = values;
    }
    block->column = columns;
}

static void fill_codes(const builder *b, tw_block *block)
{
    int32_t *codes = TW_NEW(b->arena, int32_t, b->rows);
    double *values =
        tw_random_below(b->random, 2) ? random_normals(b->random, b->rows, b->arena) : NULL;
    for (int64_t i = 0; i < b->rows; i++) {
        codes[i] = (int32_t)tw_random_below(b->random, block->columns + 1) - 1;
        if (codes[i] >= 0)
            b->plain[i * b->stride + codes[i]] = values ? values[i] : 1.0;
    }
    block->type = TW_FLOAT64;
    block->codes = codes;
    block->values = values;
}

static const void *narrow(const builder *b, const tw_block *block, const int64_t *wide,
                          int64_t count)
{
    if (block->index_type == TW_INT64)
        return wide;
    int32_t *copy = TW_NEW(b->arena, int32_t, count);
    for (int64_t i = 0; i < count; i++)
        copy[i] = (int32_t)wide[i];
    return copy;
}

/* Indices descend, since nothing may rely on their order. */
static void fill_sparse(const builder *b, tw_block *block)
{
    int64_t *starts = TW_NEW(b->arena, int64_t, b->rows + 1);
    int64_t *indices = TW_NEW(b->arena, int64_t, b->rows * block->columns);
    void *values = new_values(b, block, b->rows * block->columns);
    int64_t count = 0;

    for (int64_t i = 0; i < b->rows; i++) {
        for (int64_t j = block->columns - 1; j >= 0; j--) {
            if (tw_random_below(b->random, 3) == 0) {
                draw(b, block, values, count, i, j);
                indices[count++] = j;
            }
        }
        starts[i + 1] = count;
    }
    block->index_type = (tw_index_type)tw_random_below(b->random, 2);
    block->values = values;
    block->indices = narrow(b, block, indices, count);
    block->starts = narrow(b, block, starts, b->rows + 1);
}

static void fill_ones(const builder *b, tw_block *block)
{
    for (int64_t i = 0; i < b->rows; i++)
        b->plain[i * b->stride] = 1.0;
}

test_matrix random_matrix(tw_random *random, int64_t rows, int64_t widest, tw_arena *arena)
{
    static void (*const FILL[])(const builder *, tw_block *) = {[TW_BLOCK_ONES] = fill_ones,
                                                                [TW_BLOCK_ROWS] = fill_rows,
                                                                [TW_BLOCK_COLUMNS] = fill_columns,
                                                                [TW_BLOCK_CODES] = fill_codes,
                                                                [TW_BLOCK_CSR] = fill_sparse};
    tw_matrix x = {.rows = rows, .block_count = 1 + tw_random_below(random, 5)};
    tw_block *blocks = TW_NEW(arena, tw_block, x.block_count);

    for (tw_block *block = blocks; block < blocks + x.block_count; block++) {
        block->kind = (tw_block_kind)(block == blocks ? tw_random_below(random, 5)
                                                      : 1 + tw_random_below(random, 4));
        block->columns = block->kind == TW_BLOCK_ONES ? 1 : 1 + tw_random_below(random, widest);
        block->type = (tw_real_type)tw_random_below(random, 2);
        if (tw_block_is_dense(block) && tw_random_below(random, 2))
            block->centre = random_normals(random, block->columns, arena);
        x.columns += block->columns;
    }
    x.blocks = blocks;

    double *plain = TW_NEW(arena, double, (rows * x.columns));
    builder b = {random, arena, rows, x.columns, plain};
    for (tw_block *block = blocks; block < blocks + x.block_count; b.plain += block++->columns)
        FILL[block->kind](&b, block);
    return (test_matrix){x, plain};
}
