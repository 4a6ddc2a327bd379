#include "matrix/matrix.h"

#include "matrix/scatter.h"

static bool is_compressed(const tw_block *block)
{
    return block->kind == TW_BLOCK_CSR || block->kind == TW_BLOCK_CSC;
}

static int64_t block_entries(const tw_block *block, int64_t rows)
{
    if (!is_compressed(block))
        return tw_block_is_dense(block) ? rows * block->columns : rows;

    const int64_t lines = block->kind == TW_BLOCK_CSR ? rows : block->columns;
    return tw_index_at(block->starts, block->index_type, lines) -
           tw_index_at(block->starts, block->index_type, 0);
}

int64_t tw_matrix_entries(const tw_matrix *x)
{
    int64_t entries = 0;
    for (int64_t b = 0; b < x->block_count; b++)
        entries += block_entries(&x->blocks[b], x->rows);
    return entries;
}

int64_t tw_all_entries(const tw_matrix *x)
{
    int64_t entries = 0;
    for (const tw_block *block = x->blocks; block < x->blocks + x->block_count; block++)
        entries += is_compressed(block) ? block_entries(block, x->rows) + block->other_entries
                                        : block_entries(block, tw_all_rows(x));
    return entries;
}

/* A counting sort of the entries by row. */
static tw_status transpose(tw_block *block, int64_t rows, tw_arena *arena, tw_error *err)
{
    const tw_index_type from = block->index_type;
    const tw_index_type to = block->columns > INT32_MAX ? TW_INT64 : from;
    const size_t index_size = tw_index_size(to);
    const int64_t entries = block_entries(block, rows);
    const int64_t first = tw_index_at(block->starts, from, 0);

    int64_t *next = TW_NEW(arena, int64_t, rows + 1);
    void *starts = tw_arena_alloc(arena, rows + 1, index_size);
    void *indices = tw_arena_alloc(arena, entries, index_size);
    double *values = TW_NEW(arena, double, entries);
    TW_CHECK(tw_arena_check(arena, err));

    for (int64_t at = first; at < first + entries; at++)
        next[tw_index_at(block->indices, from, at) + 1]++;
    for (int64_t i = 1; i <= rows; i++) {
        next[i] += next[i - 1];
        tw_set_index(starts, to, i, next[i]);
    }
    for (int64_t j = 0, at = first; j < block->columns; j++) {
        for (const int64_t end = tw_index_at(block->starts, from, j + 1); at < end; at++) {
            const int64_t slot = next[tw_index_at(block->indices, from, at)]++;
            tw_set_index(indices, to, slot, j);
            values[slot] = tw_real_at(block->values, block->type, at);
        }
    }
    *block = (tw_block){.kind = TW_BLOCK_CSR,
                        .columns = block->columns,
                        .values = values,
                        .indices = indices,
                        .starts = starts,
                        .index_type = to,
                        .other_entries = block->other_entries};
    return TW_OK;
}

tw_status tw_matrix_view(const tw_matrix *x, bool intercept, const double *centre, tw_arena *arena,
                         tw_matrix *view, tw_error *err)
{
    tw_block *blocks = TW_NEW(arena, tw_block, x->block_count + intercept);
    TW_CHECK(tw_arena_check(arena, err));

    if (intercept)
        blocks[0] = (tw_block){.kind = TW_BLOCK_ONES, .columns = 1};
    for (int64_t b = 0, first = 0; b < x->block_count; first += x->blocks[b++].columns) {
        tw_block *block = &blocks[b + intercept];
        *block = x->blocks[b];
        if (centre && tw_block_is_dense(block))
            block->centre = centre + first;
        if (block->kind == TW_BLOCK_CSC)
            TW_CHECK(transpose(block, x->rows, arena, err));
    }
    *view = tw_matrix_of(x, x->columns + intercept, x->block_count + intercept, blocks);
    return TW_OK;
}

tw_status tw_matrix_by_rows(const tw_matrix *x, tw_arena *arena, tw_matrix *by_rows, tw_error *err)
{
    for (int64_t b = 0; b < x->block_count; b++)
        if (x->blocks[b].kind == TW_BLOCK_CSC)
            return tw_matrix_view(x, false, NULL, arena, by_rows, err);
    *by_rows = *x;
    return TW_OK;
}

int64_t tw_longest_row(const tw_matrix *x)
{
    int64_t longest = 0;

    for (const tw_block *block = x->blocks; block < x->blocks + x->block_count; block++) {
        int64_t most = tw_block_is_dense(block) ? block->columns : block->kind != TW_BLOCK_CSR;
        for (int64_t i = 0; block->kind == TW_BLOCK_CSR && i < x->rows; i++)
            most = tw_max(most, tw_row_range(block, i).end - tw_row_range(block, i).begin);
        longest += most;
    }
    return longest;
}

static int64_t list_compressed(const tw_block *block, int64_t row, int64_t first,
                               int64_t *restrict columns, double *restrict values)
{
    const tw_entries e = tw_entries_of(block);
    const tw_range range = tw_row_range(block, row);
    const int64_t count = range.end - range.begin;

    for (int64_t k = 0; k < count; k++)
        columns[k] = first + tw_index_at(e.indices, e.index_type, range.begin + k);
    for (int64_t k = 0; values && k < count; k++)
        values[k] = tw_real_at(e.values, e.type, range.begin + k);
    return count;
}

int64_t tw_matrix_row(const tw_matrix *x, int64_t row, int64_t *columns, double *values)
{
    int64_t count = 0;

    for (int64_t b = 0, first = 0; b < x->block_count; first += x->blocks[b++].columns) {
        const tw_block *block = &x->blocks[b];
        if (block->kind == TW_BLOCK_CSR) {
            count +=
                list_compressed(block, row, first, columns + count, values ? values + count : NULL);
        } else if (block->kind != TW_BLOCK_CODES) {
            for (int64_t j = 0; j < block->columns; j++, count++) {
                columns[count] = first + j;
                if (values)
                    values[count] = block->kind == TW_BLOCK_ONES ? 1.0 : tw_dense_at(block, row, j);
            }
        } else if (block->codes[row] >= 0) {
            if (values)
                values[count] = block->values ? ((const double *)block->values)[row] : 1.0;
            columns[count++] = first + block->codes[row];
        }
    }
    return count;
}
