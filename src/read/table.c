#include "read/table.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"

tw_status tw_table_new(tw_table_layout layout, tw_data **table, tw_error *err)
{
    tw_arena arena = {0};
    *table = TW_NEW(&arena, tw_data, 1);
    if (!*table)
        return TW_FAIL_MEMORY(err);
    (*table)->layout = layout;
    (*table)->arena = arena;
    return TW_OK;
}

int64_t tw_data_rows(const tw_data *data)
{
    return data->rows;
}

void tw_data_free(tw_data *data)
{
    if (!data)
        return;
    if (data->release)
        data->release(data->borrowed);
    tw_buffer_free(&data->line_runs);
    tw_notes_free(&data->notes);
    tw_arena_free(&data->arena);
}

void tw_column_fault(tw_column *column, tw_arena *arena, const char *format, ...)
{
    if (column->fault)
        return;

    tw_error fault;
    va_list arguments;
    va_start(arguments, format);
    tw_vformat(fault.message, sizeof fault.message, format, arguments);
    va_end(arguments);
    tw_make_printable(fault.message);
    column->fault = tw_arena_string(arena, fault.message);
}

/* The run that holds `row`, or NULL if the table did not come from a file. */
static const tw_line_run *run_of(const tw_data *table, int64_t row)
{
    const tw_line_run *runs = (const tw_line_run *)table->line_runs.bytes;
    size_t count = table->line_runs.size / sizeof *runs;
    while (count > 0 && runs[count - 1].row > row)
        count--;
    return count > 0 ? &runs[count - 1] : NULL;
}

void tw_table_mark_line(tw_data *table, int64_t row, const char *file, int64_t line)
{
    const tw_line_run *last = run_of(table, row);
    const bool same_file = last && tw_is(last->file, file);
    if (same_file && line - last->line == row - last->row)
        return;
    const tw_line_run run = {row, line,
                             same_file ? last->file : tw_arena_string(&table->arena, file)};
    tw_buffer_append(&table->line_runs, &run, sizeof run);
    table->arena.failed |= table->line_runs.failed;
}

tw_place tw_table_place(const tw_data *table, int64_t row)
{
    const tw_line_run *run = run_of(table, row);
    tw_place place;
    if (run)
        tw_format(place.text, sizeof place.text, "%.280s line %" PRId64, run->file,
                  run->line + row - run->row);
    else
        tw_format(place.text, sizeof place.text, "row %" PRId64, row);
    return place;
}

tw_status tw_table_index_columns(tw_data *table, tw_error *err)
{
    const char **names = TW_NEW(&table->arena, const char *, table->column_count);
    if (!names)
        return TW_FAIL_MEMORY(err);
    for (int64_t j = 0; j < table->column_count; j++)
        names[j] = table->columns[j].name;
    table->name_index = tw_name_index_new(names, table->column_count, &table->arena);

    for (int64_t j = 0; j < table->column_count; j++) {
        const int64_t first = tw_name_index_find(&table->name_index, names[j]);
        if (first < 0 || first == j)
            continue;
        tw_column_fault(&table->columns[j], &table->arena,
                        "columns %" PRId64 " and %" PRId64 " are both named '%s'; rename one",
                        first + 1, j + 1, names[j]);
        table->columns[first].fault = table->columns[j].fault;
    }
    return tw_arena_check(&table->arena, err);
}

int64_t tw_table_width(const tw_data *table)
{
    if (table->layout == TW_TABLE_COLUMNS)
        return table->column_count;
    return table->layout == TW_TABLE_DENSE ? table->dense.columns : table->sparse.columns;
}

static bool has_names(const tw_data *table)
{
    return table->layout == TW_TABLE_COLUMNS || table->names;
}

static const char *name_of(const tw_data *table, int64_t column)
{
    return table->names ? table->names[column] : table->columns[column].name;
}

/* An array's columns are x0, x1, ..., and those of a LIBSVM file are bare numbers. */
static int64_t numbered_column(const tw_data *table, const char *name)
{
    if (!table->libsvm && *name != 'x' && *name != 'X')
        return TW_NAME_ABSENT;
    const char *digits = table->libsvm ? name : name + 1;
    const size_t length = strspn(digits, "0123456789");
    if (length == 0 || digits[length] || (length > 1 && digits[0] == '0'))
        return TW_NAME_ABSENT;
    const int64_t column = strtoll(digits, NULL, 10);
    return column < tw_table_width(table) ? column : TW_NAME_ABSENT;
}

static int64_t position_of(const tw_data *table, const char *name)
{
    return has_names(table) ? tw_name_index_find(&table->name_index, name)
                            : numbered_column(table, name);
}

int64_t tw_table_lookup(const tw_data *table, const char *name)
{
    return tw_max(position_of(table, name), -1);
}

static tw_status refuse_unknown(const tw_data *table, const char *name, tw_error *err)
{
    enum { MOST_LISTED = 12 };
    const int64_t width = tw_table_width(table);
    const tw_line_run *run = run_of(table, 0);
    const char *source = run ? run->file : "the data";

    if (!has_names(table)) {
        const char *prefix = table->libsvm ? "" : "x";
        return TW_FAIL(err, TW_ERROR_DATA,
                       "%s has no column '%s'; its columns are %s0 to %s%" PRId64, source, name,
                       prefix, prefix, width - 1);
    }

    tw_near_miss miss = {.typed = name};
    for (int64_t j = 0; j < width; j++)
        tw_near_miss_offer(&miss, name_of(table, j), strlen(name_of(table, j)));
    if (miss.hint[0])
        return TW_FAIL(err, TW_ERROR_DATA, "%s has no column '%s'%s", source, name, miss.hint);

    char list[640] = "";
    for (int64_t j = 0, used = 0; j < tw_min(width, MOST_LISTED); j++)
        used += tw_format(list + used, sizeof list - (size_t)used, "%s'%.40s'", j ? ", " : "",
                          name_of(table, j));
    return TW_FAIL(err, TW_ERROR_DATA, "%s has no column '%s'; its columns are %s%s", source, name,
                   list, width > MOST_LISTED ? ", ..." : "");
}

tw_status tw_table_find(const tw_data *table, const char *name, int64_t *index, tw_error *err)
{
    *index = position_of(table, name);
    if (*index == TW_NAME_AMBIGUOUS)
        return TW_FAIL(err, TW_ERROR_DATA,
                       "'%s' could mean several columns whose names differ only in case or spaces; "
                       "spell it exactly",
                       name);
    return *index == TW_NAME_ABSENT ? refuse_unknown(table, name, err) : TW_OK;
}
