#include "read/builder.h"

#include "base/threads.h"
#include "read/tile.h"

typedef struct worker {
    tw_tally *tallies;
    int64_t first_row; /* of its piece of the window */
    tw_buffer spans;   /* of tw_range: the rows that it has converted */
    tw_arena scratch;
    tw_arena results; /* for the table */
} worker;

/* Where a column's doubles or codes go. */
typedef struct store {
    char *bytes;
    int64_t item_size; /* 0 for a column that is skipped */
} store;

struct tw_builder {
    tw_schema *schema;
    tw_data *table;
    store *stores;
    tw_evidence *evidence;
    worker *workers;
    int parts;

    const tw_records *records;
    int64_t capacity;
    tw_range touched; /* the rows whose pages were last faulted in */
    tw_buffer *lent;
    tw_arena storage, arena;
};

tw_status tw_builder_new(tw_schema *schema, tw_data *table, int parts, tw_buffer *lent,
                         tw_builder **builder, tw_error *err)
{
    tw_arena arena = {0};
    tw_builder *made = *builder = TW_NEW(&arena, tw_builder, 1);
    if (!made)
        return TW_FAIL_MEMORY(err);
    *made = (tw_builder){.schema = schema, .table = table, .lent = lent, .arena = arena};
    made->stores = TW_NEW(&made->arena, store, schema->count);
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
    tw_arena_free(&builder->storage);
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
        if (builder->stores[j].item_size == 0)
            continue;
        cells.field = &builder->schema->fields[j];
        cells.tally = &self->tallies[j];
        const int64_t item_size = tw_field_item_size(cells.field);
        void *out = builder->stores[j].bytes + cells.first_row * item_size;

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

/* One block holds all columns, so that even short ones get huge pages. */
static tw_status make_room(tw_builder *builder, int64_t capacity, tw_error *err)
{
    const tw_schema *schema = builder->schema;
    int64_t row_size = 0;

    capacity = tw_round_up(capacity, 16);
    for (int64_t j = 0; j < schema->count; j++)
        row_size += tw_field_item_size(&schema->fields[j]);
    tw_arena storage = {0};
    char *block = builder->lent ? tw_buffer_reserve(builder->lent, (size_t)(capacity * row_size))
                                : tw_arena_alloc(&storage, capacity, (size_t)row_size);
    if (!block)
        return TW_FAIL_MEMORY(err);

    for (int64_t j = 0; j < schema->count; j++) {
        const store fresh = {block, tw_field_item_size(&schema->fields[j])};
        if (builder->table->rows > 0)
            memcpy(block, builder->stores[j].bytes,
                   (size_t)(builder->table->rows * fresh.item_size));
        builder->stores[j] = fresh;
        block += capacity * fresh.item_size;
    }
    tw_arena_free(&builder->storage);
    builder->storage = storage;
    builder->capacity = capacity;
    builder->touched.end = builder->table->rows;
    return TW_OK;
}

/* Left to chance, all threads would wait for the kernel to clear the same fresh page. */
static void touch_pages(void *context, int part, int parts)
{
    enum { PAGE = 4096 };
    const tw_builder *builder = context;
    const tw_range columns = tw_share(builder->schema->count, 1, part, parts);

    for (int64_t j = columns.begin; j < columns.end; j++) {
        const store *column = &builder->stores[j];
        for (int64_t at = builder->touched.begin * column->item_size;
             at < builder->touched.end * column->item_size; at += PAGE)
            column->bytes[at] = 0;
    }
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
    }
}

tw_status tw_builder_add(tw_builder *builder, const tw_records *records, double share,
                         tw_error *err)
{
    enum { MOST_AHEAD = 1 << 16 };
    tw_data *table = builder->table;
    const int64_t rows = table->rows + tw_records_total(records);

    prepare_fields(builder, records);
    if (rows > builder->capacity || table->rows == 0)
        TW_CHECK(make_room(builder, tw_forecast(rows, share), err));
    if (rows > builder->touched.end && records->count > 1 && !builder->lent) {
        builder->touched.begin = tw_max(builder->touched.end, table->rows);
        builder->touched.end = tw_min(rows + tw_min(rows, MOST_AHEAD), builder->capacity);
        tw_parallel(records->count, touch_pages, builder);
    }

    tw_records_mark_lines(records, table);
    for (int part = 0; part < records->count; part++) {
        builder->workers[part].first_row = table->rows;
        table->rows += records->pieces[part].count;
    }
    builder->records = records;
    tw_parallel(records->count, convert_piece, builder);
    for (int part = 0; part < records->count; part++)
        TW_CHECK(tw_arena_check(&builder->workers[part].scratch, err));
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
    int32_t *codes = (int32_t *)builder->stores[j].bytes;
    tw_dictionary levels = {0};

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
    column->kind = builder->stores[j].item_size > 0 ? TW_COLUMN_NUMBERS : TW_COLUMN_SKIPPED;
    if (column->kind == TW_COLUMN_SKIPPED)
        return;
    column->numbers = (const double *)builder->stores[j].bytes;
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

    for (int64_t j = 0; j < builder->schema->count; j++)
        work += builder->schema->fields[j].as_text ? (double)table->rows : 0.0;
    tw_parallel((int)tw_min(tw_threads_for(work), builder->parts), finish_columns, builder);
    for (int part = 0; part < builder->parts; part++) {
        table->arena.failed |= builder->workers[part].scratch.failed;
        tw_arena_adopt(&table->arena, &builder->workers[part].results);
    }
    tw_arena_adopt(&table->arena, &builder->storage);
    TW_CHECK(tw_arena_check(&table->arena, err));

    for (int64_t j = 0; j < builder->schema->count; j++)
        if (!builder->schema->fields[j].as_text)
            finish_values(builder, j);
    *again = !tw_schema_settle(builder->schema, table, builder->evidence);
    drop_void_columns(builder);
    return tw_table_index_columns(table, err);
}
