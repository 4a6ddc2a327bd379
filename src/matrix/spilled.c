#include "matrix/spilled.h"

#include <math.h>

#include "base/budget.h"
#include "base/threads.h"

/* With what the kernel reads ahead. */
enum { BYTES_OF_PLACE = 4 * TW_SPILL_GRAIN };

/* So many columns fill a cache line of a row. */
enum { STRIP = 8 };

static bool block_is_spilled(const tw_block *block)
{
    if (block->kind != TW_BLOCK_COLUMNS)
        return tw_is_spilled(block->values) || tw_is_spilled(block->codes);
    for (int64_t j = 0; j < block->columns; j++)
        if (tw_is_spilled(block->column[j]))
            return true;
    return false;
}

bool tw_matrix_is_spilled(const tw_matrix *x)
{
    if (!tw_spills_exist())
        return false;
    bool spilled = x->rows * (int64_t)sizeof(double) > 2 * tw_budget_workspace();
    for (int64_t b = 0; b < x->block_count && !spilled; b++)
        spilled = block_is_spilled(&x->blocks[b]);
    return spilled;
}

bool tw_rows_outgrow_memory(const tw_matrix *x, int64_t vectors)
{
    const int64_t bytes = vectors * x->rows * (int64_t)sizeof(double);
    return tw_cluster_any(x->cluster, bytes > tw_budget_bytes() / 2);
}

int64_t tw_most_places(int threads)
{
    return tw_max(2 * tw_budget_workspace() / threads / BYTES_OF_PLACE, 1);
}

typedef struct panel {
    const tw_block *block;
    tw_range rows;
    double *values;
} panel;

static void fill_panel(void *context, int part, int parts)
{
    const panel *job = context;
    const tw_block block = *job->block;
    const tw_range columns = tw_share(block.columns, STRIP, part, parts);

    for (int64_t first = columns.begin; first < columns.end; first += STRIP) {
        const int64_t end = tw_min(first + STRIP, columns.end);
        double *row = job->values;
        tw_budget_pace();
        for (int64_t i = job->rows.begin; i < job->rows.end; i++, row += block.columns)
            for (int64_t j = first; j < end; j++)
                row[j] = tw_dense_at(&block, i, j);
    }
}

static bool write_rows(const tw_block *block, int64_t rows, const tw_spill *spill)
{
    const int64_t row_size = block->columns * (int64_t)sizeof(double);
    const int64_t height = tw_min(1 + 2 * tw_budget_workspace() / row_size, 1 << 14);
    tw_arena scratch = {0};
    panel job = {block, .values = TW_NEW(&scratch, double, (height * block->columns))};
    bool written = job.values != NULL;

    for (int64_t top = 0; written && top < rows; top += height) {
        job.rows = (tw_range){top, tw_min(top + height, rows)};
        const int64_t size = (job.rows.end - top) * row_size;
        tw_parallel(tw_threads_for((double)size), fill_panel, &job);
        written = tw_budget_check(
            tw_spill_write(spill, (size_t)(top * row_size), job.values, (size_t)size));
    }
    tw_arena_free(&scratch);
    return written;
}

tw_status tw_block_pack_if_spilled(tw_block *block, int64_t rows, tw_arena *arena, tw_error *err)
{
    if (block->kind != TW_BLOCK_COLUMNS || !tw_spills_exist() || rows == 0 ||
        block->columns <= tw_most_places(tw_threads_for(INFINITY)) || !block_is_spilled(block))
        return TW_OK;

    tw_spill *spill = tw_budget_spill((size_t)(rows * block->columns) * sizeof(double), false);
    if (!spill || !write_rows(block, rows, spill)) {
        tw_spill_free(spill);
        return TW_FAIL_MEMORY(err);
    }
    *block = (tw_block){.kind = TW_BLOCK_ROWS,
                        .columns = block->columns,
                        .values = tw_arena_adopt_spill(arena, spill),
                        .row_stride = block->columns};
    return tw_arena_check(arena, err);
}
