#include "read/builder.h"

#include "base/threads.h"
#include "read/census.h"
#include "read/store.h"
#include "read/tile.h"

typedef struct worker {
    tw_tally *tallies;
    int64_t first_row; /* of its piece of the window */
    tw_buffer spans;   /* of tw_range: the rows that it has converted */
    tw_arena scratch;
    tw_arena results; /* for the table */
} worker;

struct tw_builder {
    tw_schema *schema;
    tw_data *table;
    tw_store store; /* of doubles or codes */
    tw_census **census;
    tw_evidence *evidence;
    worker *workers;
    int parts;

    const tw_records *records;
    tw_range touched; /* the rows whose pages were last faulted in */
    tw_arena arena;
};

tw_status tw_builder_new(tw_schema *schema, tw_data *table, int parts, tw_buffer *lent,
                         tw_builder **builder, tw_error *err)
{
    tw_arena arena = {0};
    tw_builder *made = *builder = TW_NEW(&arena, tw_builder, 1);
    if (!made)
        return TW_FAIL_MEMORY(err);
    *made = (tw_builder){.schema = schema, .table = table, .arena = arena};
    made->store = (tw_store){TW_NEW(&made->arena, tw_store_column, schema->count), schema->count,
                             .lent = lent};
    made->census = TW_NEW(&made->arena, tw_census *, schema->count);
    made->evidence = TW_NEW(&made->arena, tw_evidence, schema->count);
    made->workers = TW_NEW(&made->arena, worker, parts);
    table->columns = TW_NEW(&table->arena, tw_column, schema->count);
    TW_CHECK(tw_arena_check(&made->arena, err));
    TW_CHECK(tw_arena_check(&table->arena, err));

    made->parts = parts;
    table->column_count = schema->count;
    for (int64_t j = 0; j < schema->count; j++)
        table->columns[j].name = tw_arena_string(&table->arena, schema->fields[j].name);
    return tw_arena_check(&table->arena, err);
}

void tw_builder_free(tw_builder *builder)
{
    if (!builder)
        return;
    for (int part = 0; part < builder->parts; part++) {
        worker *self = &builder->workers[part];
        for (int64_t j = 0; self->tallies && j < builder->schema->count; j++)
            if (self->tallies[j].cells)
                tw_dictionary_free(self->tallies[j].cells);
        tw_buffer_free(&self->spans);
        tw_arena_free(&self->scratch);
        tw_arena_free(&self->results);
    }
    tw_store_free(&builder->store);
    tw_arena_free(&builder->arena);
}

/* All ones are both NaN and the missing code. */
static void fill_missing(void *items, int64_t count, int64_t item_size)
{
    memset(items, 0xff, (size_t)(count * item_size));
}

static void convert_tile(const tw_builder *builder, worker *self, tw_tile cells)
{
    for (int64_t j = 0; j < builder->schema->count; j++) {
        const int64_t item_size = builder->store.columns[j].item_size;
        if (item_size == 0)
            continue;
        cells.field = &builder->schema->fields[j];
        cells.tally = &self->tallies[j];
        void *out = tw_store_at(&builder->store, j, cells.first_row);

        if (cells.field->cell < 0 || !cells.field->guessed)
            fill_missing(out, cells.count, item_size);
        else if (cells.field->as_text)
            tw_tile_codes(&cells, out, &self->scratch);
        else
            tw_tile_values(&cells, &builder->schema->missing, out, &self->scratch);
    }
}

static void convert_piece(void *context, int part, int parts)
{
    const tw_builder *builder = context;
    const tw_piece *piece = &builder->records->pieces[part];
    worker *self = &builder->workers[part];

    if (!self->tallies)
        self->tallies = TW_NEW(&self->scratch, tw_tally, builder->schema->count);
    for (int64_t at = 0; self->tallies && at < piece->count; at += TW_TILE)
        convert_tile(builder, self,
                     (tw_tile){.piece = piece,
                               .records = piece->records + at,
                               .count = tw_min(TW_TILE, piece->count - at),
                               .first_row = self->first_row + at});

    const tw_range rows = {self->first_row, self->first_row + piece->count};
    tw_buffer_append(&self->spans, &rows, sizeof rows);
    self->scratch.failed |= self->spans.failed;
}

/* Left to chance, all threads would wait for the kernel to clear the same fresh page. */
static void touch_pages(void *context, int part, int parts)
{
    enum { PAGE = 4096 };
    const tw_builder *builder = context;
    const tw_range columns = tw_share(builder->schema->count, 1, part, parts);

    for (int64_t j = columns.begin; j < columns.end; j++) {
        const tw_store_column *column = &builder->store.columns[j];
        for (int64_t at = builder->touched.begin * column->item_size;
             at < builder->touched.end * column->item_size; at += PAGE)
            column->bytes[at] = 0;
    }
}

static tw_status make_room(tw_builder *builder, const tw_records *records, double share,
                           tw_error *err)
{
    enum { MOST_AHEAD = 1 << 16 };
    tw_store *store = &builder->store;
    const int64_t before = store->rows, room = store->room;
    const int64_t rows = before + tw_records_total(records);

    TW_CHECK(tw_store_extend(store, rows, share, err));
    if (store->room != room)
        builder->touched.end = before;
    if (rows > builder->touched.end && records->count > 1 && !store->lent && !store->spill) {
        builder->touched.begin = tw_max(builder->touched.end, before);
        builder->touched.end = tw_min(rows + tw_min(rows, MOST_AHEAD), store->room);
        tw_parallel(records->count, touch_pages, builder);
    }
    return TW_OK;
}

static void prepare_fields(tw_builder *builder, const tw_records *records)
{
    tw_data *table = builder->table;
    for (int64_t j = 0; j < builder->schema->count; j++) {
        tw_field *field = &builder->schema->fields[j];
        field->clues.separator = records->syntax.separators[0];
        if (field->cell < 0)
            tw_column_fault(&table->columns[j], &table->arena, "%s has no column '%s'",
                            records->input->name, field->name);
        else if (!field->guessed && field->want != TW_WANT_NOTHING)
            /* Its cells so far were empty, which is all ones whether it turns out text or not. */
            tw_field_guess(field, records, builder->schema, &builder->arena);
        builder->store.columns[j].item_size = tw_field_item_size(field);
    }
}

static tw_dictionary *dictionary_at(const void *context, int64_t column, int part)
{
    const tw_tally *tallies = ((const tw_builder *)context)->workers[part].tallies;
    return tallies ? tallies[column].cells : NULL;
}

tw_status tw_builder_add(tw_builder *builder, const tw_records *records, double share,
                         tw_error *err)
{
    tw_data *table = builder->table;

    prepare_fields(builder, records);
    TW_CHECK(make_room(builder, records, share, err));
    tw_records_mark_lines(records, table);
    for (int part = 0; part < records->count; part++) {
        builder->workers[part].first_row = table->rows;
        table->rows += records->pieces[part].count;
    }
    builder->records = records;
    tw_parallel(records->count, convert_piece, builder);
    for (int part = 0; part < records->count; part++)
        TW_CHECK(tw_arena_check(&builder->workers[part].scratch, err));
    if (!builder->store.lent)
        tw_census_review(&(tw_dictionaries){builder->schema->count, builder->parts, dictionary_at,
                                            builder, builder->census},
                         &builder->arena);
    return tw_arena_check(&builder->arena, err);
}

/* `missing` is NULL if only the empty cell is missing. */
static tw_text contents_of(const void *missing, tw_text raw, tw_buffer *scratch)
{
    tw_cell_unquote(raw, scratch);
    const tw_text text = {scratch->bytes, scratch->size};
    return missing && tw_is_missing(missing, tw_trim(text)) ? (tw_text){"", 0} : text;
}

/* Replaces each thread's codes with those of one list of levels. */
static void finish_text(const tw_builder *builder, int64_t j, worker *self)
{
    const tw_field *field = &builder->schema->fields[j];
    const tw_missing *missing = &builder->schema->missing;
    const bool words_are_missing = missing->chosen || field->want == TW_WANT_TARGET;
    tw_column *column = &builder->table->columns[j];
    int32_t *codes = tw_store_at(&builder->store, j, 0);
    tw_dictionary levels = {0};

    if (builder->census[j]) {
        tw_census_finish(builder->census[j], builder->table->rows, codes, column, &self->results);
        return;
    }
    for (const worker *each = builder->workers; each < builder->workers + builder->parts; each++) {
        if (!each->tallies || !each->tallies[j].cells)
            continue;
        const int32_t *level_of =
            tw_dictionary_merge(&levels, each->tallies[j].cells, contents_of,
                                words_are_missing ? missing : NULL, &self->scratch);
        const tw_range *spans = (const tw_range *)each->spans.bytes;
        for (size_t i = 0; level_of && i < each->spans.size / sizeof *spans; i++)
            tw_recode(spans[i].end - spans[i].begin, level_of, codes + spans[i].begin);
        tw_dictionary_free(each->tallies[j].cells);
    }

    tw_dictionary_finish(&levels, builder->table, column, codes, &self->results);
    if (field->want != TW_WANT_TEXT && !self->results.failed && !self->scratch.failed)
        builder->evidence[j] =
            tw_evidence_of_levels(column, builder->table->rows, missing, &self->scratch);
    tw_dictionary_free(&levels);
}

static void finish_columns(void *context, int part, int parts)
{
    const tw_builder *builder = context;
    int64_t text_columns = 0;

    for (int64_t j = 0; j < builder->schema->count; j++)
        if (builder->schema->fields[j].as_text && text_columns++ % parts == part)
            finish_text(builder, j, &builder->workers[part]);
}

static void finish_values(const tw_builder *builder, int64_t j)
{
    tw_column *column = &builder->table->columns[j];
    column->kind = builder->store.columns[j].item_size > 0 ? TW_COLUMN_NUMBERS : TW_COLUMN_SKIPPED;
    if (column->kind == TW_COLUMN_SKIPPED)
        return;
    column->numbers = tw_store_at(&builder->store, j, 0);
    for (int part = 0; part < builder->parts; part++)
        if (builder->workers[part].tallies)
            tw_evidence_merge(&builder->evidence[j], &builder->workers[part].tallies[j].evidence);
}

/* Spreadsheets leave columns with neither a name nor a value. */
static void drop_void_columns(const tw_builder *builder)
{
    tw_data *table = builder->table;
    table->column_count = 0;
    for (int64_t j = 0; j < builder->schema->count; j++) {
        const tw_field *field = &builder->schema->fields[j];
        if (*field->name || field->guessed || field->want == TW_WANT_NOTHING)
            table->columns[table->column_count++] = table->columns[j];
    }
}

tw_status tw_builder_finish(tw_builder *builder, bool *again, tw_error *err)
{
    tw_data *table = builder->table;
    double work = 0.0;

    TW_CHECK(tw_store_finish(&builder->store, &table->arena, err));
    for (int64_t j = 0; j < builder->schema->count; j++)
        work += builder->schema->fields[j].as_text ? (double)table->rows : 0.0;
    tw_parallel((int)tw_min(tw_threads_for(work), builder->parts), finish_columns, builder);
    for (int part = 0; part < builder->parts; part++) {
        table->arena.failed |= builder->workers[part].scratch.failed;
        tw_arena_adopt(&table->arena, &builder->workers[part].results);
    }
    TW_CHECK(tw_arena_check(&table->arena, err));

    for (int64_t j = 0; j < builder->schema->count; j++)
        if (!builder->schema->fields[j].as_text)
            finish_values(builder, j);
    TW_CHECK(tw_schema_settle(builder->schema, table, builder->evidence, again, err));
    drop_void_columns(builder);
    return tw_table_index_columns(table, err);
}
