#include "matrix/subset.h"

#include "base/budget.h"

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
    for (int64_t i = 0; to && i < g->count; i++) {
        tw_budget_pace_at(i);
        to[i] = from[g->rows[i]];
    }
    return to;
}

static tw_block gather_codes(gather *g, const tw_block *from)
{
    int32_t *codes = take(g, g->count, sizeof *codes);
    for (int64_t i = 0; codes && i < g->count; i++) {
        tw_budget_pace_at(i);
        codes[i] = from->codes[g->rows[i]];
    }
    return (tw_block){.kind = TW_BLOCK_CODES,
                      .columns = from->columns,
                      .codes = codes,
                      .values = gather_numbers(g, from->values)};
}

static tw_block gather_dense(gather *g, const tw_block *from)
{
    const tw_block block = *from; /* a copy, so that the compiler can hoist its tests */
    double *values = take(g, g->count * block.columns, sizeof *values);
    for (int64_t i = 0; values && i < g->count; i++) {
        tw_budget_pace();
        for (int64_t j = 0; j < block.columns; j++)
            values[i * block.columns + j] = tw_dense_at(&block, g->rows[i], j);
    }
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
        for (int64_t i = 0; i < g->count; i++) {
            tw_budget_pace_at(i);
            starts[i + 1] = starts[i] + tw_matrix_row(&alone, g->rows[i], indices + starts[i],
                                                      values + starts[i]);
        }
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

size_t tw_subset_size(const tw_examples *from, const int64_t *rows, int64_t count)
{
    gather measuring = {rows, count, NULL, 0};
    gather_examples(&measuring, from);
    return measuring.used;
}

tw_examples tw_subset_copy(const tw_examples *from, const int64_t *rows, int64_t count,
                           void *memory)
{
    return gather_examples(&(gather){rows, count, memory, 0}, from);
}

tw_status tw_subset_gather(tw_subset *subset, const tw_examples *from, const int64_t *rows,
                           int64_t count, tw_error *err)
{
    const size_t size = tw_subset_size(from, rows, count);

    if (!subset->storage || size > subset->capacity) {
        subset->capacity = subset->storage ? size + size / 4 : size;
        tw_arena_free(&subset->arena);
        subset->storage = TW_NEW(&subset->arena, char, (int64_t)subset->capacity);
        TW_CHECK(tw_arena_check(&subset->arena, err));
    }
    subset->examples = tw_subset_copy(from, rows, count, subset->storage);
    return TW_OK;
}

/* With no room to write to, it only counts the entries. */
static int64_t pick_columns(const tw_matrix *from, const int64_t *place, int64_t *row_columns,
                            double *row_values, int64_t *starts, int64_t *indices, double *values)
{
    int64_t count = 0;

    for (int64_t i = 0; i < from->rows; i++) {
        const int64_t entries = tw_matrix_row(from, i, row_columns, row_values);
        for (int64_t e = 0; e < entries; e++) {
            if (indices && place[row_columns[e]] >= 0) {
                indices[count] = place[row_columns[e]];
                values[count] = row_values[e];
            }
            count += place[row_columns[e]] >= 0;
        }
        starts[i + 1] = count;
    }
    return count;
}

tw_status tw_subset_columns(const tw_matrix *from, const int64_t *place, int64_t count,
                            tw_arena *arena, tw_matrix *to, tw_error *err)
{
    int64_t *row_columns = TW_NEW(arena, int64_t, from->columns);
    double *row_values = TW_NEW(arena, double, from->columns);
    int64_t *starts = TW_NEW(arena, int64_t, from->rows + 1);
    tw_block *block = TW_NEW(arena, tw_block, 1);
    TW_CHECK(tw_arena_check(arena, err));

    const int64_t entries = pick_columns(from, place, row_columns, row_values, starts, NULL, NULL);
    int64_t *indices = TW_NEW(arena, int64_t, entries);
    double *values = TW_NEW(arena, double, entries);
    TW_CHECK(tw_arena_check(arena, err));
    pick_columns(from, place, row_columns, row_values, starts, indices, values);

    bool dense = entries == from->rows * count;
    for (int64_t at = 0; dense && at < entries; at++)
        dense = indices[at] == at % count;
    *block = (tw_block){.kind = dense ? TW_BLOCK_ROWS : TW_BLOCK_CSR,
                        .columns = count,
                        .values = values,
                        .row_stride = count,
                        .indices = indices,
                        .starts = starts,
                        .index_type = TW_INT64};
    *to = tw_matrix_of(from, count, 1, block);
    return TW_OK;
}

void tw_subset_free(tw_subset *subset)
{
    tw_arena_free(&subset->arena);
    *subset = (tw_subset){0};
}
