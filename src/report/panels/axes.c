#include "report/panels/axes.h"

#include <math.h>

#include "prepare/terms.h"

tw_span tw_span_of(int64_t count, const double *values)
{
    tw_span span = {INFINITY, -INFINITY};

    for (int64_t i = 0; i < count; i++)
        if (isfinite(values[i]))
            span = (tw_span){fmin(span.least, values[i]), fmax(span.most, values[i])};
    return span;
}

tw_span tw_span_rounded(tw_span span)
{
    const double width = span.most > span.least ? span.most - span.least : fmax(fabs(span.most), 1);
    const double step = pow(10.0, floor(log10(width / 10.0)));

    return (tw_span){step * floor((span.least - 0.03 * width) / step),
                     step * ceil((span.most + 0.03 * width) / step)};
}

double *tw_span_ticks(tw_span span, int64_t count, tw_arena *arena)
{
    double *ticks = TW_NEW(arena, double, count);

    for (int64_t i = 0; ticks && i < count; i++) {
        const double share = (double)i / (double)(count - 1);
        ticks[i] = (1.0 - share) * span.least + share * span.most;
    }
    return ticks;
}

/* Whether the design's columns are the table's, with no preparation between them. */
static bool reads_directly(const tw_plan *plan)
{
    return plan->whole_array || plan->columnar;
}

static void read_from_sample(const tw_page *page, int64_t rows, double *values[2])
{
    for (int64_t row = 0; row < rows; row++) {
        int64_t columns[2];
        double stored[2];
        const int64_t count = tw_matrix_row(&page->sample.examples.x, row, columns, stored);
        for (int64_t i = 0; i < count; i++)
            values[columns[i]][row] = stored[i];
    }
}

static bool read_from_table(const tw_page *page, const char *name, int64_t rows, double *values)
{
    const tw_data *table = page->report->data;
    const int64_t index = table->layout == TW_TABLE_COLUMNS ? tw_table_lookup(table, name) : -1;
    const double *numbers = index >= 0 ? table->columns[index].numbers : NULL;

    for (int64_t row = 0; numbers && row < rows; row++)
        values[row] = numbers[page->sample_rows[row]];
    return numbers;
}

tw_status tw_axes_find(tw_page *page, int64_t rows, tw_axes *axes, tw_error *err)
{
    const tw_plan *plan = page->best->plan;
    const int64_t count = plan->whole_array ? plan->feature_count : plan->variable_count;
    double *values[2] = {TW_NEW(&page->arena, double, rows), TW_NEW(&page->arena, double, rows)};
    tw_name_scratch scratch;

    *axes = (tw_axes){0};
    TW_CHECK(tw_arena_check(&page->arena, err));
    if (count > 2 || page->sample.examples.offset)
        return TW_OK;

    if (reads_directly(plan))
        read_from_sample(page, rows, values);
    for (int i = 0; i < count; i++) {
        const tw_plan_variable *variable = reads_directly(plan) ? NULL : &plan->variables[i];
        if (variable && (variable->kind == TW_VARIABLE_FACTOR ||
                         !read_from_table(page, variable->name, rows, values[i])))
            return TW_OK;
        axes->axis[i] = (tw_axis){
            .name = variable
                        ? variable->name
                        : tw_arena_string(&page->arena, tw_plan_feature_name(plan, i, &scratch)),
            .is_date = variable && variable->kind == TW_VARIABLE_DATE,
            .values = values[i],
        };
    }
    axes->count = (int)count;
    return tw_arena_check(&page->arena, err);
}

static bool prepare_probes(tw_page *page, tw_axes *axes)
{
    const int64_t ticks = axes->tick_count;
    const int64_t rows = axes->count == 1 ? ticks : ticks * ticks;
    const void **starts = TW_NEW(&page->arena, const void *, 2);
    tw_block *block = TW_NEW(&page->arena, tw_block, 1);
    tw_column *columns = TW_NEW(&page->arena, tw_column, 2);

    for (int i = 0; i < axes->count; i++) {
        const tw_axis *axis = &axes->axis[i];
        double *values = TW_NEW(&page->arena, double, rows);
        if (page->arena.failed)
            return false;
        for (int64_t row = 0; row < rows; row++)
            values[row] = axis->ticks[i == 0 ? row % ticks : row / ticks];
        starts[i] = values;
        columns[i] = (tw_column){.name = axis->name,
                                 .kind = axis->is_date ? TW_COLUMN_DATES : TW_COLUMN_NUMBERS,
                                 .numbers = values};
    }
    if (reads_directly(page->best->plan)) {
        *block = (tw_block){.kind = TW_BLOCK_COLUMNS, .columns = axes->count, .column = starts};
        axes->probes.examples.x =
            (tw_matrix){.rows = rows, .columns = axes->count, .block_count = 1, .blocks = block};
        return true;
    }
    const tw_data table = {.rows = rows, .column_count = axes->count, .columns = columns};
    return tw_plan_features(page->best->plan, &table, page->options, false, &axes->probes, NULL,
                            NULL) == TW_OK &&
           axes->probes.rows_used == rows;
}

bool tw_axes_probe(tw_page *page, int64_t rows, int64_t tick_count, tw_axes *axes)
{
    axes->tick_count = tick_count;

    /* A term such as log(x) may not exist in the margin, so the second try has none. */
    for (int attempt = 0; attempt < 2; attempt++) {
        for (int i = 0; i < axes->count; i++) {
            const tw_span span = tw_span_of(rows, axes->axis[i].values);
            if (!(span.least < span.most))
                return false;
            axes->axis[i].ticks =
                tw_span_ticks(attempt ? span : tw_span_rounded(span), tick_count, &page->arena);
        }
        if (prepare_probes(page, axes))
            return true;
        tw_design_free(&axes->probes);
        axes->probes = (tw_design){0};
    }
    return false;
}
