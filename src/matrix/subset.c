#include "matrix/subset.h"

/* The gather runs twice: first with no memory, to add up the bytes, and then to copy. */
typedef struct gather {
    const int64_t *rows;
    int64_t count;
    char *memory;
    size_t used;
} gather;

static void *take(gather *g, int64_t count, size_t size)
{
    void *place = g->memory ? g->memory + g->used : NULL;
    g->used += (size_t)tw_round_up(count * (int64_t)size, sizeof(double));
    return place;
}

static const double *gather_numbers(gather *g, const double *from)
{
    double *to = from ? take(g, g->count, sizeof *to) : NULL;
    for (int64_t i = 0; to && i < g->count; i++)
        to[i] = from[g->rows[i]];
    return to;
}

static tw_block gather_codes(gather *g, const tw_block *from)
{
    int32_t *codes = take(g, g->count, sizeof *codes);
    for (int64_t i = 0; codes && i < g->count; i++)
        codes[i] = from->codes[g->rows[i]];
    return (tw_block){.kind = TW_BLOCK_CODES,
                      .columns = from->columns,
                      .codes = codes,
                      .values = gather_numbers(g, from->values)};
}

static tw_block gather_dense(gather *g, const tw_block *from)
{
    const tw_block block = *from; /* a copy, so that the compiler can hoist its tests */
    double *values = take(g, g->count * block.columns, sizeof *values);
    for (int64_t i = 0; values && i < g->count; i++)
        for (int64_t j = 0; j < block.columns; j++)
            values[i * block.columns + j] = tw_dense_at(&block, g->rows[i], j);
    return (tw_block){.kind = TW_BLOCK_ROWS,
                      .columns = block.columns,
                      .values = values,
                      .row_stride = block.columns};
}

static tw_block gather_sparse(gather *g, const tw_block *from)
{
    const tw_index_type type = from->index_type;
    int64_t entries = 0;
    for (int64_t i = 0; i < g->count; i++)
        entries += tw_index_at(from->starts, type, g->rows[i] + 1) -
                   tw_index_at(from->starts, type, g->rows[i]);

    int64_t *starts = take(g, g->count + 1, sizeof *starts);
    int64_t *indices = take(g, entries, sizeof *indices);
    double *values = take(g, entries, sizeof *values);
    if (starts && indices && values) {
        const tw_matrix alone = {.columns = from->columns, .block_count = 1, .blocks = from};
        starts[0] = 0;
        for (int64_t i = 0; i < g->count; i++)
            starts[i + 1] = starts[i] + tw_matrix_row(&alone, g->rows[i], indices + starts[i],
                                                      values + starts[i]);
    }
    return (tw_block){.kind = TW_BLOCK_CSR,
                      .columns = from->columns,
                      .values = values,
                      .indices = indices,
                      .starts = starts,
                      .index_type = TW_INT64};
}

static tw_examples gather_examples(gather *g, const tw_examples *from)
{
    tw_examples to = {.x = from->x};
    tw_block *blocks = take(g, from->x.block_count, sizeof *blocks);

    for (int64_t b = 0; b < from->x.block_count; b++) {
        const tw_block *block = &from->x.blocks[b];
        const tw_block copy = tw_block_is_dense(block)        ? gather_dense(g, block)
                              : block->kind == TW_BLOCK_CODES ? gather_codes(g, block)
                              : block->kind == TW_BLOCK_CSR   ? gather_sparse(g, block)
                                                              : *block;
        if (blocks)
            blocks[b] = copy;
    }
    to.x.rows = g->count;
    to.x.blocks = blocks;
    to.y = gather_numbers(g, from->y);
    to.weight = gather_numbers(g, from->weight);
    to.offset = gather_numbers(g, from->offset);
    return to;
}

tw_status tw_subset_gather(tw_subset *subset, const tw_examples *from, const int64_t *rows,
                           int64_t count, tw_error *err)
{
    gather measuring = {rows, count, NULL, 0};
    gather_examples(&measuring, from);

    gather copying = {rows, count, tw_buffer_reserve(&subset->storage, measuring.used), 0};
    TW_CHECK(tw_buffer_check(&subset->storage, err));
    subset->examples = gather_examples(&copying, from);
    return TW_OK;
}

void tw_subset_free(tw_subset *subset)
{
    tw_buffer_free(&subset->storage);
    *subset = (tw_subset){0};
}
