/* Leads each file's windows to the builder of its format, for a whole table or for one batch. */
#include "read/reader.h"

#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "read/builder.h"
#include "read/libsvm.h"
#include "read/pool.h"
#include "read/rows.h"
#include "read/seams.h"

struct tw_reader {
    const char *const *paths;
    int count;
    const tw_read_request *request;
    const tw_options *options;
    tw_name_index expected;
    tw_buffer *pipes;    /* one for each path if all is read into one table; NULL for batches */
    tw_cluster *cluster; /* never for batches */
    tw_portion portion;
    tw_seams seams;

    int next_file;
    bool midway;       /* in the file before that */
    int64_t size_done; /* of the portion, before this file's start; negative if it starts earlier */
    tw_input input;
    tw_records records;
    tw_header header;
    bool libsvm;
    tw_schema schema;
    tw_notes notes; /* not yet in a table */

    tw_data *table;
    tw_builder *columns;
    tw_libsvm *sparse;
    tw_buffer batch_values;
    tw_arena arena;
};

static tw_name_index expected_names(const tw_read_request *request, tw_arena *arena)
{
    const int64_t count = request->column_count + request->kept_count;
    const char **names = TW_NEW(arena, const char *, count);
    for (int64_t i = 0; names && i < count; i++)
        names[i] = i < request->column_count ? request->columns[i].name
                                             : request->kept[i - request->column_count];
    return names ? tw_name_index_new(names, count, arena) : (tw_name_index){0};
}

tw_status tw_reader_open(const char *const *paths, int count, const tw_read_request *request,
                         const tw_options *options, tw_reader **reader, tw_error *err)
{
    static const tw_read_request EVERYTHING = {.others = TW_WANT_INFERRED};

    *reader = NULL;
    if (count < 1)
        return TW_FAIL(err, TW_ERROR_USAGE, "there is no file to read");

    tw_reader start = {
        .paths = paths,
        .count = count,
        .request = request ? request : &EVERYTHING,
        .options = tw_options_or_defaults(options),
        .portion = tw_portion_whole(paths, count),
    };
    start.expected = expected_names(start.request, &start.arena);
    tw_reader *made = TW_NEW(&start.arena, tw_reader, 1);
    if (start.arena.failed) {
        tw_arena_free(&start.arena);
        return TW_FAIL_MEMORY(err);
    }
    *made = start;
    *reader = made;
    return TW_OK;
}

static void drop_table(tw_reader *reader)
{
    tw_builder_free(reader->columns);
    tw_libsvm_free(reader->sparse);
    tw_data_free(reader->table);
    reader->columns = NULL;
    reader->sparse = NULL;
    reader->table = NULL;
}

void tw_reader_close(tw_reader *reader)
{
    if (!reader)
        return;
    drop_table(reader);
    tw_buffer_free(&reader->batch_values);
    tw_records_free(&reader->records);
    tw_input_close(&reader->input);
    for (int i = 0; reader->pipes && i < reader->count; i++)
        tw_buffer_free(&reader->pipes[i]);
    tw_notes_free(&reader->notes);
    tw_arena_free(&reader->arena);
}

static bool has_same_names(const tw_schema *schema, const tw_header *header)
{
    bool same = header->width == schema->count;
    for (int64_t j = 0; same && j < schema->count; j++)
        same = tw_is(header->names[j], schema->fields[j].name);
    return same;
}

/* The first file's columns are the table's. Later files may have them in any order. */
static tw_status match_columns(tw_reader *reader, tw_error *err)
{
    const tw_header *header = &reader->header;
    tw_schema *schema = &reader->schema;
    const bool same = has_same_names(schema, header);

    for (int64_t j = 0; j < schema->count; j++)
        schema->fields[j].cell = same ? j : -1;
    for (int64_t cell = 0; !same && cell < header->width; cell++) {
        const char *name = header->names[cell];
        const int64_t j = tw_name_index_find(&schema->index, name);
        if (j >= 0 && schema->fields[j].cell >= 0 && *name)
            return TW_FAIL(err, TW_ERROR_DATA, "%s has two columns named '%s'; rename one",
                           reader->input.name, name);
        if (j >= 0)
            schema->fields[j].cell = cell;
        else if (*name && reader->request->others != TW_WANT_NOTHING)
            tw_notes_add(&reader->notes, "extra_column",
                         "column '%s' of %s was left out, because the first file lacks it", name,
                         reader->input.name);
    }
    return TW_OK;
}

static tw_status open_file(tw_reader *reader, int file, tw_error *err)
{
    tw_input *input = &reader->input;
    tw_header *header = &reader->header;
    bool libsvm = false;

    tw_input_close(input);
    TW_CHECK(tw_input_open(input, reader->paths[file], reader->pipes ? &reader->pipes[file] : NULL,
                           reader->options, err));
    TW_CHECK(tw_portion_check(&reader->portion, file, input, err));
    TW_CHECK(tw_is_libsvm(input, &libsvm, err));
    if (file > 0 && libsvm != reader->libsvm)
        return TW_FAIL(err, TW_ERROR_DATA, "%s is %s, unlike the files before it", input->name,
                       libsvm ? "LIBSVM" : "delimited text");
    reader->libsvm = libsvm;
    if (libsvm)
        return tw_records_start(&reader->records, input, &TW_LIBSVM_BODY, err);

    TW_CHECK(tw_header_read(input, &reader->expected, header, &reader->arena, &reader->notes, err));
    if (reader->schema.fields)
        TW_CHECK(match_columns(reader, err));
    else
        TW_CHECK(tw_schema_init(&reader->schema, header->names, header->width, reader->request,
                                reader->options, &reader->arena, err));
    return tw_records_start(&reader->records, input, &header->body, err);
}

static bool at_end(const tw_reader *reader)
{
    return reader->next_file == reader->portion.end_file && !reader->midway;
}

/* Whether the portion begins, or ends, inside the open file. */
static bool begins_here(const tw_reader *reader)
{
    return reader->next_file == reader->portion.first_file + 1 && reader->portion.begin > 0;
}

static bool ends_here(const tw_reader *reader)
{
    return reader->next_file == reader->portion.end_file && reader->portion.end != TW_FILE_END;
}

static tw_status open_next_file(tw_reader *reader, tw_error *err)
{
    const tw_portion *portion = &reader->portion;
    const bool first = reader->next_file == portion->first_file;

    reader->size_done = first ? -portion->begin : reader->size_done + reader->input.raw_read;
    TW_CHECK(open_file(reader, reader->next_file++, err));
    if (!begins_here(reader))
        return TW_OK;
    return tw_seams_approach(&reader->seams, &reader->records,
                             reader->libsvm ? NULL : &reader->header, portion->begin, err);
}

/* The part of the portion that has been read, or NaN for a pipe of unknown length. */
static double fraction_read(const tw_reader *reader)
{
    const tw_input *input = &reader->input;
    if (at_end(reader))
        return 1.0;
    if (input->raw_size < 0)
        return NAN;

    const int64_t here =
        input->stage_count > 0 ? input->raw_read : input->offset + (int64_t)reader->records.end;
    const int64_t done = tw_max(reader->size_done + here, 1);
    const int64_t least = ends_here(reader) ? done : reader->size_done + input->raw_size;
    return fmin((double)done / (double)tw_max(reader->portion.size, least), 1.0);
}

/* Rows are sifted before those of other portions go, since what follows a row decides its fate. */
static tw_status next_window(tw_reader *reader, tw_error *err)
{
    tw_records *records = &reader->records;
    tw_seams *seams = &reader->seams;

    if (!reader->midway)
        TW_CHECK(open_next_file(reader, err));
    TW_CHECK(tw_records_next(records, err));
    if (begins_here(reader))
        tw_spot_find(&seams->first, records, reader->portion.begin);
    if (ends_here(reader))
        tw_spot_find(&seams->past, records, reader->portion.end);

    const int64_t notes = reader->notes.count;
    if (reader->libsvm)
        tw_libsvm_sift(records);
    else
        TW_CHECK(tw_rows_sift(records, &reader->header, &reader->notes, err));
    seams->line_in_note |= reader->notes.count > notes && tw_is_guessed_line(records->line);

    tw_records_keep_lines(records, begins_here(reader) ? tw_spot_line(seams->first) : 0,
                          tw_spot_line(seams->past));
    reader->midway = !records->last && records->line < tw_spot_line(seams->past);
    return tw_progress(reader->options, "reading", fraction_read(reader), err);
}

static tw_status start_table(tw_reader *reader, tw_error *err)
{
    const int parts = reader->records.most;
    tw_buffer *lent = reader->pipes ? NULL : &reader->batch_values;

    TW_CHECK(
        tw_table_new(reader->libsvm ? TW_TABLE_SPARSE : TW_TABLE_COLUMNS, &reader->table, err));
    return reader->libsvm
               ? tw_libsvm_new(reader->table, parts, &reader->sparse, err)
               : tw_builder_new(&reader->schema, reader->table, parts, lent, &reader->columns, err);
}

static tw_status add_window(tw_reader *reader, double share, tw_error *err)
{
    if (!reader->table)
        TW_CHECK(start_table(reader, err));
    return reader->libsvm ? tw_libsvm_add(reader->sparse, &reader->records, share, err)
                          : tw_builder_add(reader->columns, &reader->records, share, err);
}

/* Leaves no table if the rows must be added again. */
static tw_status finish_table(tw_reader *reader, int attempt, tw_error *err)
{
    enum { MOST_ATTEMPTS = 4 }; /* one column's correction can settle another's spelling */
    bool again = false;

    TW_CHECK(reader->libsvm ? tw_libsvm_finish(reader->sparse, err)
                            : tw_builder_finish(reader->columns, &again, err));
    if (again && attempt == MOST_ATTEMPTS)
        return TW_FAIL(err, TW_ERROR_DATA, "%s changed while it was being read",
                       reader->input.name);
    if (again) {
        drop_table(reader);
        return TW_OK;
    }
    if (reader->libsvm) /* an index means the same on every rank, so only the widths can differ */
        reader->table->sparse.columns =
            (int64_t)tw_cluster_max(reader->cluster, (double)reader->table->sparse.columns);
    TW_CHECK(tw_pool_notes(reader->cluster, &reader->notes, err));
    tw_notes_extend(&reader->table->notes, &reader->notes);
    tw_notes_free(&reader->notes);
    return tw_arena_check(&reader->table->notes.arena, err);
}

/* A rank with nothing to read still needs the columns, and a file to name in messages. */
static tw_status add_empty_window(tw_reader *reader, tw_error *err)
{
    tw_input none = {.name = tw_input_name(reader->paths[0])};

    TW_CHECK(tw_records_start(&reader->records, &none, &(tw_body){.line = 1}, err));
    reader->records.count = 1;
    const tw_status status = add_window(reader, 1.0, err);
    reader->records.input = NULL;
    return status;
}

static tw_status read_portion(tw_reader *reader, tw_error *err)
{
    /* A compressed file may start with rows that take next to no room, and mislead a forecast. */
    const double least_compressed_share = 1.0 / 32;

    drop_table(reader);
    tw_notes_free(&reader->notes);
    reader->seams = (tw_seams){.origin = reader->seams.origin};
    reader->next_file = reader->portion.first_file;
    reader->midway = false;
    if (at_end(reader))
        return add_empty_window(reader, err);
    do {
        TW_CHECK(next_window(reader, err));
        const double least = reader->input.stage_count > 0 ? least_compressed_share : 0.0;
        TW_CHECK(add_window(reader, fmax(fraction_read(reader), least), err));
    } while (!at_end(reader));
    return TW_OK;
}

/* The rank that reads the top of the first file tells the others its columns; LIBSVM has none. */
static tw_status share_columns(tw_reader *reader, tw_error *err)
{
    const tw_portion *portion = &reader->portion;
    tw_buffer own = {0};
    tw_gathered all;

    if (portion->first_file == 0 && portion->begin == 0 && portion->end_file > 0)
        TW_CHECK(open_file(reader, 0, err));
    for (const tw_field *field = reader->schema.fields;
         field && field < reader->schema.fields + reader->schema.count; field++)
        tw_buffer_append(&own, field->name, strlen(field->name) + 1);
    reader->arena.failed |= own.failed;
    const tw_status status =
        tw_cluster_gather(reader->cluster, own.bytes, (int64_t)own.size, &reader->arena, &all, err);
    tw_buffer_free(&own);
    TW_CHECK(status);

    int64_t count = 0;
    for (int64_t at = 0; at < all.size; at++)
        count += all.bytes[at] == '\0';
    const char **names = TW_NEW(&reader->arena, const char *, count);
    TW_CHECK(tw_arena_check(&reader->arena, err));
    for (int64_t j = 0; j < count; all.bytes += strlen(names[j++]) + 1)
        names[j] = all.bytes;
    reader->libsvm = count == 0;
    TW_CHECK(tw_schema_init(&reader->schema, names, count, reader->request, reader->options,
                            &reader->arena, err));
    reader->schema.cluster = reader->cluster;
    return TW_OK;
}

static tw_status read_among_ranks(tw_reader *reader, tw_error *err)
{
    tw_status reading = TW_OK;

    TW_CHECK(tw_portion_of_rank(reader->paths, reader->count, reader->options, &reader->arena,
                                &reader->portion, err));
    TW_CHECK(share_columns(reader, err));
    for (tw_seams_verdict verdict = TW_SEAMS_READ_AGAIN; verdict != TW_SEAMS_MEET;) {
        if (verdict == TW_SEAMS_READ_AGAIN) {
            for (int64_t j = 0; j < reader->schema.count; j++) /* from cells that were none */
                reader->schema.fields[j].guessed = reader->schema.fields[j].as_text = false;
            reading = read_portion(reader, err);
        }
        TW_CHECK(
            tw_seams_check(&reader->seams, reader->cluster, reading, reader->table, &verdict, err));
    }
    return reader->seams.line_in_note ? read_portion(reader, err) : TW_OK;
}

tw_status tw_read_table(const char *const *paths, int count, const tw_read_request *request,
                        const tw_options *options, tw_data **table, tw_error *err)
{
    tw_status status = TW_OK;
    tw_reader *reader = NULL;

    *table = NULL;
    TW_TRY(tw_reader_open(paths, count, request, options, &reader, err));
    reader->cluster = reader->options->cluster;
    reader->pipes = TW_NEW(&reader->arena, tw_buffer, count);
    TW_TRY(tw_arena_check(&reader->arena, err));
    for (int attempt = 1; !reader->table; attempt++) {
        TW_TRY(reader->cluster && attempt == 1 ? read_among_ranks(reader, err)
                                               : read_portion(reader, err));
        TW_TRY(finish_table(reader, attempt, err));
    }
    if (tw_cluster_count(reader->cluster, reader->table->rows) == 0)
        TW_TRY(
            TW_FAIL(err, TW_ERROR_DATA, "%s has no rows of data", tw_input_name(paths[count - 1])));
    *table = reader->table;
    reader->table = NULL;
done:
    tw_reader_close(reader);
    return status;
}

static tw_status keep_column(tw_reader *reader, const char *name, tw_cells *kept, tw_error *err)
{
    tw_data *table = reader->table;
    int64_t j = tw_name_index_find(&reader->schema.index, name);
    if (reader->libsvm)
        return TW_FAIL(err, TW_ERROR_USAGE, "a LIBSVM file has no columns to keep");
    if (j < 0)
        return tw_table_find(table, name, &j, err);
    const tw_field *field = &reader->schema.fields[j];
    if (field->cell < 0)
        return TW_FAIL(err, TW_ERROR_DATA, "%s has no column '%s'", reader->input.name, name);

    int64_t *starts = TW_NEW(&table->arena, int64_t, table->rows + 1);
    TW_CHECK(tw_arena_check(&table->arena, err));
    tw_buffer bytes = {0};
    int64_t row = 0;
    for (int part = 0; part < reader->records.count; part++) {
        const tw_piece *piece = &reader->records.pieces[part];
        for (int64_t i = 0; i < piece->count; i++) {
            tw_cell_unquote(tw_piece_cell(piece, &piece->records[i], field->cell), &bytes);
            starts[++row] = (int64_t)bytes.size;
        }
    }
    *kept = (tw_cells){field->name, tw_arena_slice(&table->arena, bytes.bytes, bytes.size), starts};
    table->arena.failed |= bytes.failed;
    tw_buffer_free(&bytes);
    TW_CHECK(tw_arena_check(&table->arena, err));

    for (row = 0; row < table->rows; row++)
        if (!tw_is_utf8(
                (tw_text){kept->bytes + starts[row], (size_t)(starts[row + 1] - starts[row])}))
            return TW_FAIL(err, TW_ERROR_DATA, "%s, column '%s': " TW_NOT_UTF8,
                           tw_table_place(table, row).text, field->name);
    return TW_OK;
}

tw_status tw_reader_next(tw_reader *reader, tw_batch *batch, tw_error *err)
{
    const tw_read_request *request = reader->request;

    *batch = (tw_batch){0};
    drop_table(reader);
    if (at_end(reader))
        return TW_OK;
    do
        TW_CHECK(next_window(reader, err));
    while (tw_records_total(&reader->records) == 0 && !at_end(reader));

    for (int attempt = 1; !reader->table; attempt++) {
        TW_CHECK(add_window(reader, 1.0, err));
        TW_CHECK(finish_table(reader, attempt, err));
    }
    tw_cells *kept = TW_NEW(&reader->table->arena, tw_cells, request->kept_count);
    TW_CHECK(tw_arena_check(&reader->table->arena, err));
    for (int64_t i = 0; i < request->kept_count; i++)
        TW_CHECK(keep_column(reader, request->kept[i], &kept[i], err));
    *batch = (tw_batch){.table = reader->table, .kept = kept};
    return TW_OK;
}
