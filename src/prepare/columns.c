/* The columns of a table in any layout, one at a time. */
#include <inttypes.h>
#include <math.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/text.h"
#include "base/vector.h"
#include "prepare/job.h"

const char *tw_column_name(const tw_data *table, int64_t position, tw_name_scratch *scratch)
{
    if (table->layout == TW_TABLE_COLUMNS)
        return table->columns[position].name;
    if (table->names)
        return table->names[position];
    tw_format(scratch->text, sizeof scratch->text, "%s%" PRId64, table->libsvm ? "" : "x",
              position);
    return scratch->text;
}

static void gather_sparse(const tw_sparse *x, int64_t position, double *numbers)
{
    tw_zero(x->rows, numbers);
    const int64_t first = x->by_column ? position : 0;
    const int64_t end = x->by_column ? position + 1 : x->rows;

    for (int64_t line = first; line < end; line++) {
        const int64_t stop = tw_index_at(x->starts, x->index_type, line + 1);
        for (int64_t at = tw_index_at(x->starts, x->index_type, line); at < stop; at++) {
            const int64_t index = tw_index_at(x->indices, x->index_type, at);
            if (x->by_column || index == position)
                numbers[x->by_column ? index : line] = tw_real_at(x->values, x->type, at);
        }
    }
}

static void gather(const tw_data *table, int64_t position, double *numbers)
{
    const tw_dense *x = &table->dense;
    if (table->layout == TW_TABLE_SPARSE)
        gather_sparse(&table->sparse, position, numbers);
    else
        for (int64_t i = 0; i < x->rows; i++)
            numbers[i] =
                tw_real_at(x->values, x->type, i * x->row_stride + position * x->column_stride);
}

tw_status tw_worker_gather(const tw_job *job, const tw_source *source, tw_worker *worker,
                           const double **numbers)
{
    if (!worker->column_room)
        worker->column_room = TW_NEW(&worker->scratch, double, job->rows);
    if (!worker->column_room)
        return TW_FAIL_MEMORY(worker->err);
    gather(job->table, source->position, worker->column_room);
    *numbers = worker->column_room;
    return TW_OK;
}

tw_status tw_column_get(const tw_data *table, int64_t position, tw_arena *arena, tw_column *column,
                        tw_error *err)
{
    if (table->layout == TW_TABLE_COLUMNS) {
        *column = table->columns[position];
        if (column->fault)
            return TW_FAIL(err, TW_ERROR_DATA, "%s", column->fault);
        if (column->kind == TW_COLUMN_SKIPPED)
            return TW_FAIL(err, TW_ERROR_USAGE,
                           "column '%s' is needed, but the options that the data was read with "
                           "leave it out",
                           column->name);
        return TW_OK;
    }

    tw_name_scratch scratch;
    double *numbers = TW_NEW(arena, double, table->rows);
    *column = (tw_column){
        .name = tw_arena_string(arena, tw_column_name(table, position, &scratch)),
        .kind = TW_COLUMN_NUMBERS,
        .numbers = numbers,
    };
    TW_CHECK(tw_arena_check(arena, err));
    gather(table, position, numbers);
    return TW_OK;
}

tw_status tw_column_need(const tw_data *table, tw_column_kind kind, tw_arena *arena,
                         tw_column *column, tw_error *err)
{
    static const char *const HOLDS[] = {
        [TW_COLUMN_NUMBERS] = "numbers",
        [TW_COLUMN_DATES] = "dates",
        [TW_COLUMN_TEXT] = "text",
    };
    if (column->kind == kind)
        return TW_OK;

    /* A column with nothing in it can be of any kind. */
    int64_t row = 0;
    while (row < table->rows && tw_column_misses(column, row))
        row++;
    if (row == table->rows) {
        double *gaps = TW_NEW(arena, double, table->rows);
        TW_CHECK(tw_arena_check(arena, err));
        tw_fill(table->rows, NAN, gaps);
        *column = (tw_column){.name = column->name, .kind = kind, .numbers = gaps};
        return TW_OK;
    }
    if (column->kind == TW_COLUMN_TEXT)
        return TW_FAIL(err, TW_ERROR_DATA, "%s, column '%s': '%s' is text, where %s are needed",
                       tw_table_place(table, row).text, column->name,
                       column->levels[column->codes[row]], HOLDS[kind]);
    return TW_FAIL(err, TW_ERROR_DATA, "column '%s' holds %s, where %s are needed", column->name,
                   HOLDS[column->kind], HOLDS[kind]);
}

tw_status tw_column_has_gaps(const tw_data *table, const tw_column *column, bool *has_gaps,
                             tw_error *err)
{
    const int64_t rows = table->rows;
    if (column->kind == TW_COLUMN_TEXT) {
        int32_t signs = 0;
        for (int64_t i = 0; i < rows; i++)
            signs |= column->codes[i];
        *has_gaps = signs < 0;
        return TW_OK;
    }

    *has_gaps = !tw_all_finite(rows, column->numbers);
    if (!*has_gaps)
        return TW_OK;
    const tw_extent extent = tw_extent_of(rows, column->numbers, NULL);
    if (extent.least > -INFINITY && extent.greatest < INFINITY)
        return TW_OK;

    int64_t row = 0;
    while (!isinf(column->numbers[row]))
        row++;
    return tw_fail_infinite(table, row, column->name, err);
}

tw_status tw_fail_infinite(const tw_data *table, int64_t row, const char *column, tw_error *err)
{
    return TW_FAIL(err, TW_ERROR_DATA,
                   "%s, column '%s': the value is infinite; correct it, or make it a missing value",
                   tw_table_place(table, row).text, column);
}

tw_status tw_fail_missing(const tw_job *job, int64_t row, const char *column, tw_error *err)
{
    const char *reason = job->plan->missing == TW_MISSING_ERROR
                             ? "--missing is 'error'"
                             : "the model was fitted on an array without gaps, so it has no median "
                               "to fill it with";
    return TW_FAIL(err, TW_ERROR_DATA, "%s, column '%s': the value is missing (NaN), and %s",
                   tw_table_place(job->table, row).text, column, reason);
}

tw_status tw_fail_width(const tw_data *table, int64_t wanted, tw_error *err)
{
    return TW_FAIL(err, TW_ERROR_DATA,
                   "the data has %" PRId64 " columns, but the model takes %" PRId64,
                   tw_table_width(table), wanted);
}

tw_status tw_check_same_columns(const tw_data *table, tw_cluster *cluster, tw_error *err)
{
    const int64_t width = tw_table_width(table);
    uint64_t hash = (uint64_t)width * 4 + table->layout;

    for (int role = 0; role < TW_ROLE_COUNT; role++)
        hash = hash * 5 + (table->given[role].name ? 1 + table->given[role].kind : 0);
    for (int64_t j = 0; j < width && (table->columns || table->names); j++) {
        const char *name = tw_column_name(table, j, &(tw_name_scratch){{0}});
        hash = XXH3_64bits_withSeed(name, strlen(name),
                                    hash + (table->columns ? table->columns[j].kind : 0));
    }
    const double own = (double)(hash % (UINT64_C(1) << 52));
    if (tw_cluster_max(cluster, own) == own)
        return TW_OK;
    return TW_FAIL(err, TW_ERROR_DATA,
                   "the data of rank %d is unlike another rank's; all need the same layout and the "
                   "same columns, of the same types and in the same order",
                   cluster->rank);
}
