/* The rows that the panels draw and compute on. */
#include "base/random.h"
#include "base/text.h"
#include "model/validation.h"
#include "report/panels/panels.h"

enum { MOST_ROWS = 400000, FEWEST_ROWS = 300, MOST_ENTRIES = 1000000 };

/* A formula reads each of its variables as a column. */
static tw_status store_by_columns(tw_matrix *x, tw_arena *arena, tw_error *err)
{
    tw_block *block = TW_NEW(arena, tw_block, 1);
    const void **starts = TW_NEW(arena, const void *, x->columns);
    double *values = TW_NEW(arena, double, x->rows * x->columns);

    TW_CHECK(tw_arena_check(arena, err));
    for (int64_t j = 0; j < x->columns; j++) {
        starts[j] = values + j * x->rows;
        for (int64_t row = 0; row < x->rows; row++)
            values[j * x->rows + row] = tw_dense_at(x->blocks, row, j);
    }
    *block = (tw_block){.kind = TW_BLOCK_COLUMNS, .columns = x->columns, .column = starts};
    *x = tw_matrix_of(x, x->columns, 1, block);
    return TW_OK;
}

tw_status tw_page_draw_sample(tw_page *page, tw_error *err)
{
    tw_fitting *fitting = &page->fitting;

    fitting->data = page->report->data;
    fitting->options = *page->options;
    TW_CHECK(tw_fitting_hold_out(fitting, &page->arena, err));
    TW_CHECK(tw_fitting_reopen(fitting, page->best, err));

    tw_examples all = fitting->design.examples;
    TW_CHECK(tw_matrix_by_rows(&fitting->design.examples.x, &page->arena, &all.x, err));
    int64_t *rows = TW_NEW(&page->arena, int64_t, all.x.rows);
    TW_CHECK(tw_arena_check(&page->arena, err));

    int64_t used = 0;
    for (int64_t row = 0; row < all.x.rows; row++)
        if (!all.weight || all.weight[row] > 0.0)
            rows[used++] = row;
    if (used != page->best->info.rows_used)
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "the report needs the data and options that the model was fitted with");

    const int64_t affordable = MOST_ENTRIES / (1 + tw_matrix_entries(&all.x) / all.x.rows);
    const int64_t count = tw_min(used, tw_max(tw_min(affordable, MOST_ROWS), FEWEST_ROWS));
    tw_random random = {(uint64_t)page->options->seed};
    for (int64_t i = 0; i < count; i++) { /* the first steps of a shuffle */
        const int64_t pick = i + tw_random_below(&random, used - i);
        const int64_t row = rows[pick];
        rows[pick] = rows[i];
        rows[i] = row;
    }
    page->sample_rows = rows;
    TW_CHECK(tw_subset_gather(&page->sample, &all, rows, count, err));
    return page->best->info.formula ? store_by_columns(&page->sample.examples.x, &page->arena, err)
                                    : TW_OK;
}

tw_design tw_page_rows(const tw_page *page, int64_t most)
{
    tw_design design = {.examples = page->sample.examples};

    design.rows_used = design.examples.x.rows = tw_min(design.examples.x.rows, most);
    return design;
}

void tw_say_sample(tw_buffer *out, const tw_page *page, int64_t rows)
{
    const int64_t used = page->best->info.rows_used;

    if (rows < used)
        tw_buffer_print(out, "a random %s of ", tw_figure_count(rows).text);
    tw_buffer_print(out, "the %s training rows", tw_figure_count(used).text);
}
