/* How each column is to be read: as asked, as guessed, and as settled. */
#include "base/text.h"
#include "read/builder.h"
#include "read/pool.h"

tw_status tw_schema_init(tw_schema *schema, const char *const *names, int64_t count,
                         const tw_read_request *request, const tw_options *options, tw_arena *arena,
                         tw_error *err)
{
    *schema = (tw_schema){
        .fields = TW_NEW(arena, tw_field, count),
        .count = count,
        .index = tw_name_index_new(names, count, arena),
        .missing = tw_missing_new(options->na, arena),
    };
    TW_CHECK(tw_arena_check(arena, err));

    for (int64_t j = 0; j < count; j++)
        schema->fields[j] = (tw_field){
            .name = names[j],
            .want = request->others,
            .clues.fixed = tw_spelling_of_options(options),
            .cell = j,
        };
    for (int64_t i = request->column_count; i-- > 0;) {
        const int64_t j = tw_name_index_find(&schema->index, request->columns[i].name);
        if (j < 0)
            continue;
        schema->fields[j].want = request->columns[i].want;
        schema->fields[j].clues.training = request->columns[i].spelling;
    }
    return TW_OK;
}

static char first_known(char a, char b, char c)
{
    return a ? a : b ? b : c;
}

void tw_field_guess(tw_field *field, const tw_records *records, const tw_schema *schema,
                    tw_arena *arena)
{
    enum { MOST_CELLS = 64, ALL_COLUMNS_CELLS = 1 << 14 };
    const int64_t enough = tw_min(MOST_CELLS, 1 + ALL_COLUMNS_CELLS / schema->count);
    tw_evidence evidence = {0};
    int64_t cells = 0;

    for (int i = 0; i < records->count && field->want != TW_WANT_TEXT; i++) {
        const tw_piece *piece = &records->pieces[i];
        for (int64_t row = 0; row < piece->count && cells < enough; row++) {
            const tw_text text = tw_piece_cell(piece, &piece->records[row], field->cell);
            if (text.length == 0)
                continue;
            const tw_cell cell = tw_cell_read(tw_cell_inside(text), &schema->missing);
            tw_evidence_add(&evidence, &cell, text, row, 1, arena);
            cells += !tw_cell_is_blank(text);
        }
    }

    const tw_spelling shown = tw_evidence_spelling(&evidence);
    const tw_clues *clues = &field->clues;
    field->guessed = cells > 0 || field->want == TW_WANT_TEXT;
    field->as_text = tw_kind_of(&evidence, field->want) == TW_COLUMN_TEXT;
    field->spelling = (tw_spelling){
        first_known(clues->fixed.decimal_mark, shown.decimal_mark, clues->training.decimal_mark),
        first_known(clues->fixed.date_order, shown.date_order, clues->training.date_order),
    };
}

/* The columns as they should be, while it is not yet known whether the table's are. */
typedef struct draft {
    tw_column *columns;
    const tw_evidence *own;
    tw_evidence *pooled;
    double *ranks_with_cells;
} draft;

/* False if the column was not converted as it should have been. */
static bool settle_field(tw_field *field, tw_data *table, tw_column *column, const tw_evidence *own,
                         const tw_evidence *pooled)
{
    const tw_column_kind kind = tw_kind_of(pooled, field->want);
    if (kind == TW_COLUMN_TEXT) {
        field->as_text = true;
        return column->kind == TW_COLUMN_TEXT;
    }
    if (kind == TW_COLUMN_SKIPPED)
        return true;

    tw_settle(table, column, kind, field->want, pooled, &field->clues, &table->arena);
    if (column->fault)
        return true;
    const bool misread =
        !field->as_text && tw_evidence_tells_apart(own, field->spelling, column->spelling);
    column->kind = kind;
    field->spelling = column->spelling;
    return !misread;
}

/* The separator that counts as a clue is the last file's, which the last rank to have one read. */
static void pool_fields(tw_schema *schema, double *ranks_with_cells)
{
    enum { CHARACTERS = 128 };
    const char own = schema->fields[0].clues.separator;
    const double last =
        tw_cluster_max(schema->cluster, own ? schema->cluster->rank * CHARACTERS + own : 0);

    for (int64_t j = 0; j < schema->count; j++)
        ranks_with_cells[j] = schema->fields[j].guessed;
    tw_cluster_add(schema->cluster, ranks_with_cells, schema->count, NULL);
    for (int64_t j = 0; j < schema->count; j++) {
        schema->fields[j].guessed = ranks_with_cells[j] > 0.0;
        schema->fields[j].clues.separator = (char)((int64_t)last % CHARACTERS);
    }
}

static tw_status pool_findings(tw_schema *schema, tw_data *table, const draft *next, tw_error *err)
{
    pool_fields(schema, next->ranks_with_cells);
    TW_CHECK(tw_pool_faults(schema->cluster, next->columns, schema->count, &table->arena, err));
    TW_CHECK(tw_pool_evidence(schema->cluster, next->pooled, schema->count, err));
    for (int64_t j = 0; j < schema->count; j++)
        TW_CHECK(tw_pool_levels(&next->pooled[j], &next->columns[j], schema->fields[j].want,
                                &schema->missing, err));
    return TW_OK;
}

static tw_status make_draft(tw_schema *schema, tw_data *table, const draft *next, bool *again,
                            tw_error *err)
{
    memcpy(next->columns, table->columns, (size_t)schema->count * sizeof *next->columns);
    memcpy(next->pooled, next->own, (size_t)schema->count * sizeof *next->pooled);
    if (schema->cluster)
        TW_CHECK(pool_findings(schema, table, next, err));

    tw_spelling neighbours = {0};
    for (int64_t j = 0; j < schema->count; j++)
        if (tw_kind_of(&next->pooled[j], schema->fields[j].want) != TW_COLUMN_TEXT)
            tw_spelling_agree(&neighbours, tw_evidence_spelling(&next->pooled[j]));

    *again = false;
    for (int64_t j = 0; j < schema->count; j++) {
        schema->fields[j].clues.neighbours = neighbours;
        *again |= !settle_field(&schema->fields[j], table, &next->columns[j], &next->own[j],
                                &next->pooled[j]);
    }
    return tw_arena_check(&table->arena, err);
}

static void note_spelling(tw_schema *schema, tw_data *table, const tw_column *column,
                          const tw_evidence *evidence)
{
    const char mark = column->spelling.decimal_mark;
    if (schema->noted_spelling || column->fault)
        return;
    if (mark == ',' && (tw_evidence_has(evidence, TW_CELL_COMMA) ||
                        tw_evidence_has(evidence, TW_CELL_COMMA_OR_GROUP) ||
                        tw_evidence_has(evidence, TW_CELL_POINT_OR_GROUP)))
        tw_notes_add(&table->notes, "decimal_mark",
                     "numbers were read with a decimal comma, as in column '%s'", column->name);
    else if (mark == '.' && tw_evidence_has(evidence, TW_CELL_COMMA_OR_GROUP))
        tw_notes_add(&table->notes, "decimal_mark",
                     "commas in numbers were read as thousands marks, as in column '%s'",
                     column->name);
    else
        return;
    schema->noted_spelling = true;
}

static void adopt_draft(tw_schema *schema, tw_data *table, const draft *next)
{
    for (int64_t j = 0; j < schema->count; j++) {
        tw_column *column = &table->columns[j];
        *column = next->columns[j];
        if (column->fault)
            column->kind = TW_COLUMN_SKIPPED; /* however it happened to be converted */
        else if (schema->fields[j].as_text && column->kind != TW_COLUMN_TEXT)
            tw_convert_levels(column, column->kind, table->rows, &schema->missing, &table->arena);

        /* These rows are now handed on, so later batches must be spelt as they were. */
        tw_spelling *fixed = &schema->fields[j].clues.fixed;
        const tw_spelling found = column->spelling;
        if (!fixed->decimal_mark)
            note_spelling(schema, table, column, &next->pooled[j]);
        *fixed = (tw_spelling){first_known(fixed->decimal_mark, found.decimal_mark, '\0'),
                               first_known(fixed->date_order, found.date_order, '\0')};
    }
}

tw_status tw_schema_settle(tw_schema *schema, tw_data *table, const tw_evidence *evidence,
                           bool *again, tw_error *err)
{
    tw_status status = TW_OK;
    tw_arena arena = {0};
    const draft next = {
        .columns = TW_NEW(&arena, tw_column, schema->count),
        .own = evidence,
        .pooled = TW_NEW(&arena, tw_evidence, schema->count),
        .ranks_with_cells = TW_NEW(&arena, double, schema->count),
    };

    TW_TRY(tw_arena_check(&arena, err));
    do
        TW_TRY(make_draft(schema, table, &next, again, err));
    while (tw_cluster_any(schema->cluster, *again) && !*again);
    TW_TRY(tw_cluster_check(schema->cluster, err));
    if (!*again)
        adopt_draft(schema, table, &next);
done:
    tw_arena_free(&arena);
    return status;
}
