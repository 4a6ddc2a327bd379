/* A stream of record batches to a table. Each thread takes a share of the rows of every column. */
#include "read/arrow.h"

#include <stdatomic.h>

#include "base/text.h"
#include "base/threads.h"

/* The table keeps these while it points into them. */
typedef struct batches {
    tw_buffer arrays; /* of struct ArrowArray */
    int64_t count;
} batches;

typedef struct source {
    tw_arrow_type type, index_type;
    bool encoded;    /* by a dictionary, whose values have `type` */
    double *numbers; /* to fill, or NULL */
    int32_t *codes;  /* to fill, or NULL */

    tw_dictionary levels;
    tw_dictionary *strings;   /* each thread's, with codes of its own */
    const int32_t **level_of; /* for each thread's strings, or for each batch's dictionary */
    atomic_bool bad_index;
} source;

typedef struct import {
    tw_data *table;
    const struct ArrowArray *batches;
    int64_t batch_count;
    source *sources;
    int parts;
    bool borrows;
    tw_arena arena;
} import;

static void release_batches(void *borrowed)
{
    batches *held = borrowed;
    struct ArrowArray *arrays = (struct ArrowArray *)held->arrays.bytes;
    for (int64_t i = 0; i < held->count; i++)
        arrays[i].release(&arrays[i]);
    tw_buffer_free(&held->arrays);
    held->count = 0;
}

static tw_status refuse_stream(struct ArrowArrayStream *stream, int code, tw_error *err)
{
    const char *cause = stream->get_last_error(stream);
    if (!cause)
        return TW_FAIL_IO(err, code, "cannot read the Arrow stream");
    return TW_FAIL(err, TW_ERROR_DATA, "cannot read the Arrow stream: %s", cause);
}

static tw_status check_batch(const struct ArrowArray *batch, int64_t width, tw_error *err)
{
    bool fits = batch->n_children == width;
    for (int64_t j = 0; fits && j < width; j++)
        fits = batch->children[j]->length >= batch->offset + batch->length;
    if (!fits)
        return TW_FAIL(err, TW_ERROR_DATA, "a batch of the Arrow stream does not fit its schema");
    if (batch->null_count > 0)
        return TW_FAIL(err, TW_ERROR_DATA, "the Arrow stream has whole rows that are null");
    return TW_OK;
}

static tw_status collect(struct ArrowArrayStream *stream, tw_data *table, batches *held,
                         tw_error *err)
{
    for (;;) {
        struct ArrowArray *batch =
            (struct ArrowArray *)tw_buffer_reserve(&held->arrays, sizeof *batch);
        if (!batch)
            return TW_FAIL_MEMORY(err);
        const int code = stream->get_next(stream, batch);
        if (code != 0)
            return refuse_stream(stream, code, err);
        if (!batch->release)
            return TW_OK;
        if (batch->length == 0) {
            batch->release(batch);
            continue;
        }
        held->arrays.size += sizeof *batch;
        held->count++;
        table->rows += batch->length;
        TW_CHECK(check_batch(batch, table->column_count, err));
    }
}

static tw_arrow_slice slice_of(const struct ArrowArray *batch, int64_t j)
{
    const struct ArrowArray *array = batch->children[j];
    return (tw_arrow_slice){array, array->offset + batch->offset, batch->length};
}

static bool same_values(const struct ArrowArray *a, const struct ArrowArray *b)
{
    bool same = a->length == b->length && a->offset == b->offset && a->n_buffers == b->n_buffers;
    for (int64_t i = 0; same && i < a->n_buffers; i++)
        same = a->buffers[i] == b->buffers[i];
    return same;
}

static void read_dictionaries(import *job, int64_t j)
{
    source *from = &job->sources[j];
    from->level_of = TW_NEW(&job->arena, const int32_t *, job->batch_count);
    for (int64_t i = 0; i < job->batch_count && !job->arena.failed; i++) {
        const struct ArrowArray *values = job->batches[i].children[j]->dictionary;
        if (i > 0 && same_values(values, job->batches[i - 1].children[j]->dictionary)) {
            from->level_of[i] = from->level_of[i - 1];
            continue;
        }
        int32_t *level_of = TW_NEW(&job->arena, int32_t, values->length);
        if (level_of)
            tw_arrow_levels(&from->type, values, &from->levels, level_of);
        from->level_of[i] = level_of;
    }
}

/* Returns the bytes that a row of the column needs. */
static int64_t describe_column(import *job, int64_t j, const struct ArrowSchema *schema)
{
    tw_column *column = &job->table->columns[j];
    source *from = &job->sources[j];
    const char *format = schema->dictionary ? schema->dictionary->format : schema->format;

    from->encoded = schema->dictionary != NULL;
    from->type = tw_arrow_type_of(format);
    from->index_type = tw_arrow_type_of(schema->format);
    column->name = tw_arena_string(&job->table->arena, schema->name ? schema->name : "");
    column->kind = from->type.kind;

    if (column->kind == TW_COLUMN_SKIPPED) {
        tw_column_fault(column, &job->table->arena,
                        "column '%s' holds %s (Arrow format '%s'), which a model cannot use; "
                        "convert it to numbers or text, or drop it",
                        column->name, *format == '+' ? "nested values" : "bytes or intervals",
                        format);
        return 0;
    }
    if (from->encoded || column->kind == TW_COLUMN_TEXT) {
        column->kind = TW_COLUMN_TEXT;
        column->origin = from->encoded ? TW_TEXT_CATEGORIES : TW_TEXT_STRINGS;
        return sizeof(int32_t);
    }
    if (job->batch_count == 1 && tw_arrow_is_plain(&from->type, slice_of(job->batches, j))) {
        const tw_arrow_slice slice = slice_of(job->batches, j);
        column->numbers = (const double *)slice.array->buffers[1] + slice.first;
        job->borrows = true;
        return 0;
    }
    return sizeof(double);
}

/* One block holds all columns, so that even short ones get huge pages. */
static tw_status lay_out(import *job, const struct ArrowSchema *schema, tw_error *err)
{
    tw_data *table = job->table;
    const int64_t rows = tw_round_up(table->rows, 16);
    int64_t row_size = 0;

    for (int64_t j = 0; j < table->column_count; j++)
        row_size += describe_column(job, j, schema->children[j]);
    char *block = tw_arena_alloc(&table->arena, rows, (size_t)row_size);
    TW_CHECK(tw_arena_check(&table->arena, err));

    for (int64_t j = 0; j < table->column_count; j++) {
        tw_column *column = &table->columns[j];
        source *from = &job->sources[j];
        if (column->kind == TW_COLUMN_TEXT) {
            from->codes = (int32_t *)block;
            block += rows * sizeof(int32_t);
            if (from->encoded)
                read_dictionaries(job, j);
            else
                from->strings = TW_NEW(&job->arena, tw_dictionary, job->parts);
        } else if (!column->numbers && !column->fault) {
            column->numbers = from->numbers = (double *)block;
            block += rows * sizeof(double);
        }
    }
    return tw_arena_check(&job->arena, err);
}

static void convert_share(source *from, const import *job, int64_t j, int part)
{
    const tw_range rows = tw_share(job->table->rows, 16, part, job->parts);

    for (int64_t i = 0, start = 0; start < rows.end; start += job->batches[i++].length) {
        tw_arrow_slice slice = slice_of(&job->batches[i], j);
        const int64_t row = tw_max(start, rows.begin);
        slice.first += row - start;
        slice.count = tw_min(start + slice.count, rows.end) - row;
        if (slice.count <= 0)
            continue;
        if (from->numbers)
            tw_arrow_numbers(&from->type, slice, from->numbers + row);
        else if (from->strings)
            tw_arrow_strings(&from->type, slice, &from->strings[part], from->codes + row);
        else if (!tw_arrow_lookup(&from->index_type, slice, from->level_of[i], from->codes + row))
            from->bad_index = true;
    }
}

/* Threads start at different columns, so as not to wait for the same fresh page. */
static void convert_rows(void *context, int part, int parts)
{
    const import *job = context;
    const int64_t width = job->table->column_count;

    for (int64_t step = 0; step < width; step++) {
        const int64_t j = (step + width * part / parts) % width;
        if (job->sources[j].numbers || job->sources[j].codes)
            convert_share(&job->sources[j], job, j, part);
    }
}

static void merge_strings(import *job, source *from)
{
    from->level_of = TW_NEW(&job->arena, const int32_t *, job->parts);
    for (int part = 0; from->level_of && part < job->parts; part++)
        from->level_of[part] =
            tw_dictionary_merge(&from->levels, &from->strings[part], NULL, NULL, &job->arena);
}

static void recode_rows(void *context, int part, int parts)
{
    const import *job = context;
    const tw_range rows = tw_share(job->table->rows, 16, part, parts);

    for (const source *from = job->sources; from < job->sources + job->table->column_count; from++)
        if (from->strings)
            tw_recode(rows.end - rows.begin, from->level_of[part], from->codes + rows.begin);
}

static tw_status convert(import *job, tw_error *err)
{
    tw_data *table = job->table;

    tw_parallel(job->parts, convert_rows, job);
    for (int64_t j = 0; j < table->column_count; j++)
        if (job->sources[j].strings)
            merge_strings(job, &job->sources[j]);
    TW_CHECK(tw_arena_check(&job->arena, err));
    tw_parallel(job->parts, recode_rows, job);

    for (int64_t j = 0; j < table->column_count; j++) {
        source *from = &job->sources[j];
        tw_column *column = &table->columns[j];
        if (from->bad_index)
            tw_column_fault(column, &table->arena,
                            "column '%s' has an index outside its dictionary", column->name);
        if (from->codes)
            tw_dictionary_finish(&from->levels, table, column, from->codes, &table->arena);
    }
    return tw_table_index_columns(table, err);
}

static void free_import(import *job)
{
    for (int64_t j = 0; job->sources && j < job->table->column_count; j++) {
        tw_dictionary_free(&job->sources[j].levels);
        for (int part = 0; job->sources[j].strings && part < job->parts; part++)
            tw_dictionary_free(&job->sources[j].strings[part]);
    }
    tw_arena_free(&job->arena);
}

static tw_status import_stream(struct ArrowArrayStream *stream, const struct ArrowSchema *schema,
                               tw_data *table, tw_error *err)
{
    tw_status status = TW_OK;
import job = {.table = table };

    batches *held = TW_NEW(&table->arena, batches, 1);
    table->column_count = schema->n_children;
    table->columns = TW_NEW(&table->arena, tw_column, table->column_count);
    job.sources = TW_NEW(&job.arena, source, table->column_count);
    TW_TRY(tw_arena_check(&table->arena, err));
    TW_TRY(tw_arena_check(&job.arena, err));

    table->borrowed = held;
    table->release = release_batches;
    TW_TRY(collect(stream, table, held, err));
    job.batches = (const struct ArrowArray *)held->arrays.bytes;
    job.batch_count = held->count;
    job.parts = tw_threads_for((double)table->rows * (double)table->column_count);

    TW_TRY(lay_out(&job, schema, err));
    TW_TRY(convert(&job, err));
    if (!job.borrows)
        release_batches(held);
done:
    free_import(&job);
    return status;
}

tw_status tw_data_from_arrow(struct ArrowArrayStream *stream, tw_data **data, tw_error *err)
{
    tw_status status = TW_OK;
    struct ArrowSchema schema = {0};

    *data = NULL;
    if (!stream || !stream->release)
        return TW_FAIL(err, TW_ERROR_USAGE, "the Arrow stream has already been released");

    const int code = stream->get_schema(stream, &schema);
    if (code != 0)
        TW_TRY(refuse_stream(stream, code, err));
    if (!tw_is(schema.format, "+s"))
        TW_TRY(TW_FAIL(err, TW_ERROR_DATA, "the Arrow stream holds one array, not a table"));
    TW_TRY(tw_table_new(TW_TABLE_COLUMNS, data, err));
    TW_TRY(import_stream(stream, &schema, *data, err));
done:
    if (code == 0)
        schema.release(&schema);
    stream->release(stream);
    if (status != TW_OK) {
        tw_data_free(*data);
        *data = NULL;
    }
    return status;
}
