/*
 * A stream of record batches to a table. Batches are taken a few at a time, as the budget allows,
 * and converted in rounds, in which each thread takes a share of the rows of every column.
 */
#include "read/arrow.h"

#include <math.h>
#include <stdatomic.h>

#include "base/budget.h"
#include "base/text.h"
#include "base/threads.h"
#include "read/builder.h"
#include "read/census.h"
#include "read/store.h"

/* The table keeps these while it points into them. */
typedef struct batches {
    tw_buffer arrays; /* of struct ArrowArray */
    int64_t count;
} batches;

typedef struct source {
    tw_arrow_type type, index_type;
    bool encoded; /* by a dictionary, whose values have `type` */

    tw_dictionary levels;
    tw_dictionary *strings;   /* each thread's, with codes of its own */
    const int32_t **level_of; /* for each thread's strings, or for each held batch's dictionary */
    atomic_bool bad_index;
} source;

typedef struct import {
    tw_data *table;
    source *sources;
    tw_store store;
    tw_census **census;
    int parts;
    bool borrows;

    batches *held;
    int64_t first_held; /* the row that they start with */
    bool ended;
    int64_t round_rows;
    tw_range round;
    tw_buffer rounds; /* of tw_range */
    tw_arena arena, held_arena;
} import;

static const struct ArrowArray *batch_at(const import *job, int64_t i)
{
    return (const struct ArrowArray *)job->held->arrays.bytes + i;
}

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

/* Takes a round's worth, and at first two batches, to learn whether a long one is the only one. */
static tw_status collect(import *job, struct ArrowArrayStream *stream, tw_error *err)
{
    tw_data *table = job->table;
    batches *held = job->held;

    release_batches(held);
    tw_arena_free(&job->held_arena);
    job->first_held = table->rows;
    while (table->rows - job->first_held < job->round_rows ||
           (job->first_held == 0 && held->count < 2)) {
        struct ArrowArray *batch =
            (struct ArrowArray *)tw_buffer_reserve(&held->arrays, sizeof *batch);
        if (!batch)
            return TW_FAIL_MEMORY(err);
        const int code = stream->get_next(stream, batch);
        if (code != 0)
            return refuse_stream(stream, code, err);
        job->ended = !batch->release;
        if (job->ended)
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
    return TW_OK;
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
    from->level_of = TW_NEW(&job->held_arena, const int32_t *, job->held->count);
    for (int64_t i = 0; i < job->held->count && !job->held_arena.failed; i++) {
        const struct ArrowArray *values = batch_at(job, i)->children[j]->dictionary;
        if (i > 0 && same_values(values, batch_at(job, i - 1)->children[j]->dictionary)) {
            from->level_of[i] = from->level_of[i - 1];
            continue;
        }
        int32_t *level_of = TW_NEW(&job->held_arena, int32_t, values->length);
        if (level_of)
            tw_arrow_levels(&from->type, values, &from->levels, level_of);
        from->level_of[i] = level_of;
    }
}

static void describe_column(import *job, int64_t j, const struct ArrowSchema *schema, tw_want want)
{
    tw_column *column = &job->table->columns[j];
    source *from = &job->sources[j];
    const char *format = schema->dictionary ? schema->dictionary->format : schema->format;

    from->encoded = schema->dictionary != NULL;
    from->type = tw_arrow_type_of(format);
    from->index_type = tw_arrow_type_of(schema->format);
    column->kind = want == TW_WANT_NOTHING ? TW_COLUMN_SKIPPED : from->type.kind;

    if (from->type.kind == TW_COLUMN_SKIPPED)
        tw_column_fault(column, &job->table->arena,
                        "column '%s' holds %s (Arrow format '%s'), which a model cannot use; "
                        "convert it to numbers or text, or drop it",
                        column->name, *format == '+' ? "nested values" : "bytes or intervals",
                        format);
    if (column->kind == TW_COLUMN_SKIPPED)
        return;
    job->store.columns[j].item_size = sizeof(double);
    if (from->encoded || column->kind == TW_COLUMN_TEXT) {
        column->kind = TW_COLUMN_TEXT;
        column->origin = from->encoded ? TW_TEXT_CATEGORIES : TW_TEXT_STRINGS;
        job->store.columns[j].item_size = sizeof(int32_t);
    }
}

static tw_status describe_table(import *job, const struct ArrowSchema *schema,
                                const tw_read_request *request, const tw_options *options,
                                tw_error *err)
{
    enum { STRING_BYTES = 64 }; /* about what one takes in its batch and in a dictionary */
    tw_data *table = job->table;
    const int64_t width = table->column_count = schema->n_children;
    const char **names = TW_NEW(&job->arena, const char *, width);

    table->columns = TW_NEW(&table->arena, tw_column, width);
    job->sources = TW_NEW(&job->arena, source, width);
    job->census = TW_NEW(&job->arena, tw_census *, width);
    job->store = (tw_store){.columns = TW_NEW(&job->arena, tw_store_column, width), .count = width};
    TW_CHECK(tw_arena_check(&job->arena, err));
    for (int64_t j = 0; j < width && !table->arena.failed; j++) {
        const char *name = schema->children[j]->name;
        names[j] = table->columns[j].name = tw_arena_string(&table->arena, name ? name : "");
    }
    TW_CHECK(tw_arena_check(&table->arena, err));

    tw_schema wanted;
    int64_t row_size = 1;
    TW_CHECK(tw_schema_init(&wanted, names, width, request, options, &job->arena, err));
    for (int64_t j = 0; j < width; j++) {
        describe_column(job, j, schema->children[j], wanted.fields[j].want);
        const bool string = job->sources[j].type.kind == TW_COLUMN_TEXT && !job->sources[j].encoded;
        row_size += string ? STRING_BYTES : sizeof(double);
    }
    job->round_rows = 1 + tw_budget_workspace() / row_size;
    return tw_arena_check(&table->arena, err);
}

/* What the first batches decide: how many threads convert, and which columns can be borrowed. */
static tw_status plan_conversion(import *job, tw_error *err)
{
    tw_data *table = job->table;

    job->parts = tw_threads_for((double)table->rows * (double)table->column_count);
    for (int64_t j = 0; j < table->column_count; j++) {
        tw_column *column = &table->columns[j];
        source *from = &job->sources[j];
        if (column->kind == TW_COLUMN_TEXT && !from->encoded)
            from->strings = TW_NEW(&job->arena, tw_dictionary, job->parts);
        if (column->kind != TW_COLUMN_NUMBERS || job->held->count != 1)
            continue;
        const tw_arrow_slice slice = slice_of(batch_at(job, 0), j);
        if (tw_arrow_is_plain(&from->type, slice)) {
            column->numbers = (const double *)slice.array->buffers[1] + slice.first;
            job->store.columns[j].item_size = 0;
            job->borrows = true;
        }
    }
    return tw_arena_check(&job->arena, err);
}

static tw_range share_of(tw_range round, int part, int parts)
{
    const tw_range share = tw_share(round.end - round.begin, 16, part, parts);
    return (tw_range){round.begin + share.begin, round.begin + share.end};
}

static void convert_share(source *from, const import *job, int64_t j, int part)
{
    const tw_range rows = share_of(job->round, part, job->parts);

    for (int64_t i = 0, start = job->first_held; start < rows.end;
         start += batch_at(job, i++)->length) {
        tw_arrow_slice slice = slice_of(batch_at(job, i), j);
        const int64_t row = tw_max(start, rows.begin);
        slice.first += row - start;
        slice.count = tw_min(start + slice.count, rows.end) - row;
        if (slice.count <= 0)
            continue;
        void *out = tw_store_at(&job->store, j, row);
        if (from->strings)
            tw_arrow_strings(&from->type, slice, &from->strings[part], out);
        else if (!from->encoded)
            tw_arrow_numbers(&from->type, slice, out);
        else if (!tw_arrow_lookup(&from->index_type, slice, from->level_of[i], out))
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
        if (job->store.columns[j].item_size > 0)
            convert_share(&job->sources[j], job, j, part);
    }
}

static tw_dictionary *dictionary_at(const void *context, int64_t column, int part)
{
    source *from = &((const import *)context)->sources[column];
    if (from->strings)
        return &from->strings[part];
    return from->encoded && part == 0 ? &from->levels : NULL;
}

static tw_status convert_held(import *job, tw_error *err)
{
    const tw_data *table = job->table;
    const tw_dictionaries all = {table->column_count, job->parts, dictionary_at, job, job->census};

    for (int64_t j = 0; j < table->column_count; j++)
        if (job->sources[j].encoded && table->columns[j].kind == TW_COLUMN_TEXT)
            read_dictionaries(job, j);
    TW_CHECK(tw_arena_check(&job->held_arena, err));
    do {
        job->round =
            (tw_range){job->round.end, tw_min(job->round.end + job->round_rows, table->rows)};
        const double share = (double)(job->round.end + 1) / (double)(table->rows + 1);
        TW_CHECK(tw_store_extend(&job->store, job->round.end, job->ended ? share : NAN, err));
        tw_parallel(job->parts, convert_rows, job);
        tw_buffer_append(&job->rounds, &job->round, sizeof job->round);
        tw_census_review(&all, &job->arena);
    } while (job->round.end < table->rows);
    TW_CHECK(tw_buffer_check(&job->rounds, err));
    return tw_arena_check(&job->arena, err);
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
    const tw_range *rounds = (const tw_range *)job->rounds.bytes;

    for (int64_t j = 0; j < job->table->column_count; j++) {
        if (!job->sources[j].strings || job->census[j])
            continue;
        for (size_t i = 0; i < job->rounds.size / sizeof *rounds; i++) {
            const tw_range rows = share_of(rounds[i], part, parts);
            tw_recode(rows.end - rows.begin, job->sources[j].level_of[part],
                      tw_store_at(&job->store, j, rows.begin));
        }
    }
}

static tw_status finish_columns(import *job, tw_error *err)
{
    tw_data *table = job->table;

    TW_CHECK(tw_store_finish(&job->store, &table->arena, err));
    for (int64_t j = 0; j < table->column_count; j++)
        if (job->sources[j].strings)
            merge_strings(job, &job->sources[j]);
    TW_CHECK(tw_arena_check(&job->arena, err));
    tw_parallel(job->parts, recode_rows, job);

    for (int64_t j = 0; j < table->column_count; j++) {
        source *from = &job->sources[j];
        tw_column *column = &table->columns[j];
        void *values = tw_store_at(&job->store, j, 0);
        if (from->bad_index)
            tw_column_fault(column, &table->arena,
                            "column '%s' has an index outside its dictionary", column->name);
        if (job->census[j])
            tw_census_finish(job->census[j], table->rows, values, column, &table->arena);
        else if (column->kind == TW_COLUMN_TEXT)
            tw_dictionary_finish(&from->levels, table, column, values, &table->arena);
        else if (job->store.columns[j].item_size > 0)
            column->numbers = values;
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
    tw_store_free(&job->store);
    tw_buffer_free(&job->rounds);
    tw_arena_free(&job->held_arena);
    tw_arena_free(&job->arena);
}

static tw_status import_stream(import *job, struct ArrowArrayStream *stream,
                               const tw_options *options, tw_error *err)
{
    tw_data *table = job->table;

    table->borrowed = job->held = TW_NEW(&table->arena, batches, 1);
    TW_CHECK(tw_arena_check(&table->arena, err));
    table->release = release_batches;

    while (!job->ended) {
        TW_CHECK(collect(job, stream, err));
        if (job->first_held == 0)
            TW_CHECK(plan_conversion(job, err));
        TW_CHECK(convert_held(job, err));
        if (!job->ended)
            TW_CHECK(tw_progress(options, "reading", NAN, err));
    }
    if (!job->borrows)
        release_batches(job->held);
    return finish_columns(job, err);
}

tw_status tw_read_arrow(struct ArrowArrayStream *stream, const tw_read_request *request,
                        const tw_options *options, tw_data **table, tw_error *err)
{
    tw_status status = TW_OK;
    struct ArrowSchema schema = {0};
import job = {0 };

    *table = NULL;
    const int code = stream->get_schema(stream, &schema);
    if (code != 0)
        return refuse_stream(stream, code, err);
    if (!tw_is(schema.format, "+s"))
        TW_TRY(TW_FAIL(err, TW_ERROR_DATA, "the Arrow stream holds one array, not a table"));
    TW_TRY(tw_table_new(TW_TABLE_COLUMNS, &job.table, err));
    TW_TRY(describe_table(&job, &schema, request, options, err));
    TW_TRY(import_stream(&job, stream, options, err));
    *table = job.table;
done:
    free_import(&job);
    if (status != TW_OK)
        tw_data_free(job.table);
    schema.release(&schema);
    return status;
}
