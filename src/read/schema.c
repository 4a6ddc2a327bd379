/* How each column is to be read: as asked, as guessed, and as settled. */
#include "base/text.h"
#include "read/builder.h"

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

/* False if the column was not converted as it should have been. */
static bool settle_field(tw_field *field, const tw_missing *missing, tw_data *table,
                         tw_column *column, const tw_evidence *evidence)
{
    const tw_column_kind kind = tw_kind_of(evidence, field->want);
    if (kind == TW_COLUMN_SKIPPED || column->fault)
        return true;
    if (kind == TW_COLUMN_TEXT) {
        field->as_text = true;
        return column->kind == TW_COLUMN_TEXT;
    }

    tw_settle(table, column, kind, field->want, evidence, &field->clues, &table->arena);
    if (column->fault)
        return true;
    if (field->as_text) {
        tw_convert_levels(column, kind, table->rows, missing, &table->arena);
        return true;
    }
    const bool misread = tw_evidence_tells_apart(evidence, field->spelling, column->spelling);
    column->kind = kind;
    field->spelling = column->spelling;
    return !misread;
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

bool tw_schema_settle(tw_schema *schema, tw_data *table, const tw_evidence *evidence)
{
    tw_spelling neighbours = {0};
    for (int64_t j = 0; j < schema->count; j++)
        if (tw_kind_of(&evidence[j], schema->fields[j].want) != TW_COLUMN_TEXT)
            tw_spelling_agree(&neighbours, tw_evidence_spelling(&evidence[j]));

    bool right = true;
    for (int64_t j = 0; j < schema->count; j++) {
        schema->fields[j].clues.neighbours = neighbours;
        right &= settle_field(&schema->fields[j], &schema->missing, table, &table->columns[j],
                              &evidence[j]);
    }
    if (!right)
        return false;

    /* These rows are now handed on, so later batches must be spelt as they were. */
    for (int64_t j = 0; j < schema->count; j++) {
        tw_spelling *fixed = &schema->fields[j].clues.fixed;
        const tw_spelling found = table->columns[j].spelling;
        if (!fixed->decimal_mark)
            note_spelling(schema, table, &table->columns[j], &evidence[j]);
        *fixed = (tw_spelling){first_known(fixed->decimal_mark, found.decimal_mark, '\0'),
                               first_known(fixed->date_order, found.date_order, '\0')};
    }
    return true;
}
