#include "read/tile.h"

#define XXH_INLINE_ALL
#include <math.h>
#include <xxhash.h>

static void find_spans(const tw_tile *cells, tw_spans *spans)
{
    const char *const text = cells->piece->text;
    const uint32_t *const starts = cells->piece->starts + cells->field->cell;
    const int64_t count = cells->count;

    spans->text = text;
    spans->count = count;
    for (int64_t i = 0; i < count; i++) {
        uint32_t begin = starts[cells->records[i].first];
        uint32_t end = starts[cells->records[i].first + 1] - 1;

        /* Blanks, carriage returns and the quote all come before the characters of a number. */
        if (__builtin_expect(text[begin] <= '"' || (text + end)[-1] <= '"', false)) {
            while (begin < end && text[begin] == ' ')
                begin++;
            while (begin < end && (text[end - 1] == ' ' || text[end - 1] == '\r'))
                end--;
            const bool quoted = end - begin >= 2 && text[begin] == '"' && text[end - 1] == '"';
            begin += quoted;
            end -= quoted;
        }
        spans->begin[i] = begin;
        spans->end[i] = end;
    }
}

/* Whether the converter took a kind of number of which the evidence has no example. */
static bool is_news(const tw_conversion *outcome, const tw_tile *cells, char mark)
{
    const tw_evidence *evidence = &cells->tally->evidence;
    if (tw_evidence_has(evidence, mark == ',' ? TW_CELL_COMMA : TW_CELL_POINT))
        return false;
    if (outcome->met_fraction)
        return true;
    if (outcome->met_mark)
        return !tw_evidence_has(evidence,
                                mark == ',' ? TW_CELL_COMMA_OR_GROUP : TW_CELL_POINT_OR_GROUP);
    return outcome->left_count < cells->count && !tw_evidence_has(evidence, TW_CELL_NUMBER);
}

enum { REMEMBERED = 16 };

/* Reads the cells that the converter cannot. They often repeat: NA does, and so do nearby dates. */
typedef struct careful_reader {
    const tw_tile *cells;
    const tw_spans *spans;
    const tw_missing *missing;
    tw_arena *arena;
    struct {
        tw_text text;
        tw_cell cell;
    } memory[REMEMBERED];
} careful_reader;

/* For a cell that has been counted as a number. */
static double read_carefully(careful_reader *reader, int64_t i)
{
    const tw_tile *cells = reader->cells;
    const tw_spans *spans = reader->spans;
    const tw_text text = {spans->text + spans->begin[i], spans->end[i] - spans->begin[i]};
    const uint64_t place = XXH3_64bits(text.bytes, text.length) % REMEMBERED;
    tw_text *last = &reader->memory[place].text;
    tw_cell *cell = &reader->memory[place].cell;

    if (!last->bytes || text.length != last->length ||
        memcmp(text.bytes, last->bytes, text.length) != 0) {
        *last = text;
        *cell = tw_cell_read(text, reader->missing);
    }
    cells->tally->evidence.numbers--;
    tw_evidence_add(&cells->tally->evidence, cell, text, cells->first_row + i, 1, reader->arena);
    return tw_cell_value(cell, cells->field->spelling);
}

void tw_tile_values(const tw_tile *cells, const tw_missing *missing, double *values,
                    tw_arena *arena)
{
    const char mark = cells->field->spelling.decimal_mark == ',' ? ',' : '.';
    tw_spans spans;
    tw_conversion outcome;

    find_spans(cells, &spans);
    TW_PICK(tw_convert_plain)(&spans, mark, values, &outcome);
    cells->tally->evidence.numbers += cells->count;

    if (outcome.left_count == 0 && missing->number_count == 0 && !is_news(&outcome, cells, mark))
        return;

    /* In order, so that the evidence has the first cell of each kind. */
    careful_reader reader = {cells, &spans, missing, .arena = arena};
    int64_t done = 0;
    for (; done < cells->count; done++) {
        const bool news = is_news(&outcome, cells, mark);
        if (!news && missing->number_count == 0)
            break;
        if (news || isnan(values[done]) || tw_is_missing_number(missing, values[done]))
            values[done] = read_carefully(&reader, done);
    }
    for (int k = 0; k < outcome.left_count; k++)
        if (outcome.left[k] >= done)
            values[outcome.left[k]] = read_carefully(&reader, outcome.left[k]);
}

void tw_tile_codes(const tw_tile *cells, int32_t *codes, tw_arena *arena)
{
    if (!cells->tally->cells)
        cells->tally->cells = TW_NEW(arena, tw_dictionary, 1);
    if (!cells->tally->cells)
        return;

    _Static_assert((int)TW_TILE <= (int)TW_DICTIONARY_BATCH, "a tile is coded as one batch");
    tw_text texts[TW_TILE];
    const tw_piece piece = *cells->piece;
    const int64_t cell = cells->field->cell, count = cells->count;
    for (int64_t i = 0; i < count; i++)
        texts[i] = tw_piece_cell(&piece, &cells->records[i], cell);
    tw_dictionary_add_all(cells->tally->cells, count, texts, codes);
}
