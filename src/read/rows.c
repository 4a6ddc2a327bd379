#include "read/rows.h"

#include <inttypes.h>
#include <math.h>

#include "read/typing.h"

static const char *const TOTAL_LABELS[] = {
    "total", "totals", "grand total", "sum", "all", "summe", "gesamt", "totaal", "totale",
};

/* A record of the window. */
typedef struct position {
    int piece;
    int64_t record;
} position;

static bool step_back(const tw_records *records, position *at)
{
    while (at->record == 0) {
        if (at->piece == 0)
            return false;
        at->record = records->pieces[--at->piece].count;
    }
    at->record--;
    return true;
}

static tw_cell cell_at(const tw_piece *piece, const tw_record *record, int64_t cell)
{
    const tw_missing usual = {0};
    return tw_cell_read(tw_cell_inside(tw_piece_cell(piece, record, cell)), &usual);
}

static bool is_total_label(tw_text raw)
{
    tw_text text = tw_trim(tw_cell_inside(raw));
    text.length -= text.length > 0 && text.bytes[text.length - 1] == ':';
    for (int i = 0; i < TW_COUNT(TOTAL_LABELS); i++)
        if (tw_spells(text, TOTAL_LABELS[i]))
            return true;
    return false;
}

/* A label such as "Total", and otherwise nothing but numbers. */
static bool looks_like_totals(const tw_piece *piece, const tw_record *record)
{
    int64_t labels = 0;
    for (int64_t cell = 0; cell < record->cells; cell++) {
        const tw_text text = tw_piece_cell(piece, record, cell);
        if (tw_is_digit(*text.bytes) || *text.bytes == '-' ||
            cell_at(piece, record, cell).kind != TW_CELL_TEXT)
            continue;
        if (!is_total_label(text))
            return false;
        labels++;
    }
    return labels > 0;
}

/*
 * Whether a cell sums the column above it. Of a long file only the last rows are at hand, and then
 * it need only exceed each of them by far.
 */
static bool sums_column(const tw_records *records, position at, int64_t column,
                        tw_spelling spelling)
{
    const double ROUNDING = 0.005, BY_FAR = 10.0;
    const tw_piece *piece = &records->pieces[at.piece];
    const tw_cell claim = cell_at(piece, &piece->records[at.record], column);
    const double total = tw_cell_value(&claim, spelling);
    double sum = 0.0, largest = 0.0;
    int64_t terms = 0;

    while (!isnan(total) && step_back(records, &at)) {
        piece = &records->pieces[at.piece];
        if (column >= piece->records[at.record].cells)
            continue;
        const tw_cell cell = cell_at(piece, &piece->records[at.record], column);
        const double term = tw_cell_value(&cell, spelling);
        terms += !isnan(term) && term != 0.0;
        sum += isnan(term) ? 0.0 : term;
        largest = fmax(largest, fabs(term));
    }
    if (!records->first)
        return fabs(total) > BY_FAR * largest;
    return terms > 1 && fabs(total - sum) <= ROUNDING * fabs(sum);
}

/* "Total" is also a company and "all" a category, so the numbers must bear the label out. */
static bool sums_some_column(const tw_records *records, position at)
{
    for (int64_t column = 0; column < records->pieces[at.piece].records[at.record].cells; column++)
        if (sums_column(records, at, column, (tw_spelling){.decimal_mark = '.'}) ||
            sums_column(records, at, column, (tw_spelling){.decimal_mark = ','}))
            return true;
    return false;
}

static bool blank_from(const tw_piece *piece, const tw_record *record, int64_t cell)
{
    while (cell < record->cells && tw_cell_is_blank(tw_piece_cell(piece, record, cell)))
        cell++;
    return cell == record->cells;
}

/* A lone pair of quotes is how a table of one column says that an empty cell is meant. */
static bool is_empty_row(const tw_piece *piece, const tw_record *record)
{
    return record->cells == 1 ? tw_trim(tw_piece_cell(piece, record, 0)).length == 0
                              : blank_from(piece, record, 0);
}

/* What may be the foot of the table waits for the next window, which shows whether rows follow. */
static void cut_foot(tw_records *records, tw_notes *notes)
{
    position at = {records->count - 1, records->pieces[records->count - 1].count}, foot = {-1, 0};
    bool has_totals = false;

    while (step_back(records, &at)) {
        const tw_piece *piece = &records->pieces[at.piece];
        const tw_record *record = &piece->records[at.record];
        if (!is_empty_row(piece, record)) {
            if (has_totals || !looks_like_totals(piece, record) ||
                (records->last && !sums_some_column(records, at)))
                break;
            has_totals = true;
            if (records->last)
                tw_notes_add(notes, "totals_row",
                             "%s line %" PRId64 " holds totals and was skipped",
                             records->input->name, piece->first_line + record->line);
        }
        foot = at;
    }
    if (foot.piece >= 0)
        tw_records_hold_back(records, foot.piece, foot.record);
}

static tw_status refuse_ragged(const tw_records *records, const tw_piece *piece,
                               const tw_record *record, int64_t width, tw_error *err)
{
    const tw_input *input = records->input;
    const int64_t line = piece->first_line + record->line;
    const uint32_t begin = piece->starts[record->first];
    const tw_text text = {piece->text + begin,
                          piece->starts[record->first + record->cells] - begin};
    if (!tw_is_utf8(text))
        return TW_FAIL(err, TW_ERROR_DATA, "%s line %" PRId64 ": " TW_NOT_UTF8, input->name, line);

    if (record->cells == 1)
        return TW_FAIL(err, TW_ERROR_DATA,
                       "%s line %" PRId64 " has 1 field, but the table has %" PRId64
                       "; remove it if it is not a row: %.*s",
                       input->name, line, width, (int)tw_min((int64_t)tw_trim(text).length, 60),
                       tw_trim(text).bytes);

    const char separator = records->syntax.separators[0];
    const char quoted[] = {'\'', separator, '\'', '\0'};
    return TW_FAIL(err, TW_ERROR_DATA,
                   "%s line %" PRId64 " has %" PRIu32 " fields, but the %s has %" PRId64
                   "; the separator is %s, and %s",
                   input->name, line, record->cells,
                   input->options->no_header ? "first row" : "header", width,
                   separator == '\t' ? "a tab" : quoted,
                   record->cells > width ? "a field that holds one needs quotes"
                                         : "an empty field needs one too");
}

static bool fits_header(const tw_piece *piece, const tw_record *record, const tw_header *header)
{
    return record->cells == header->width ||
           (record->cells > header->width && record->cells <= header->most_cells &&
            blank_from(piece, record, header->width));
}

static tw_status sift_piece(const tw_records *records, tw_piece *piece, const tw_header *header,
                            tw_error *err)
{
    const int64_t width = header->width, count = piece->count;
    tw_record *kept = piece->records;

    for (const tw_record *record = kept; record < piece->records + count; record++) {
        const bool fits = fits_header(piece, record, header);
        if (!fits && !is_empty_row(piece, record))
            return refuse_ragged(records, piece, record, width, err);
        if (!fits)
            continue;
        if (kept != record)
            *kept = *record;
        kept++;
    }
    piece->count = kept - piece->records;
    return TW_OK;
}

static bool holds_only_rows(const tw_piece *piece, const tw_header *header)
{
    for (const tw_record *each = piece->records; each < piece->records + piece->count; each++)
        if (!fits_header(piece, each, header) && !is_empty_row(piece, each))
            return false;
    return piece->count > 0 && piece->runaway < 0;
}

tw_status tw_rows_guess_start(const tw_input *input, const tw_header *header, size_t *start,
                              tw_error *err)
{
    enum { MOST_TRIES = 1000 };
    tw_status status = TW_OK;
    tw_piece rest = {.text = input->text, .limit = (uint32_t)tw_splittable(input)};

    for (int tries = 0; tries < MOST_TRIES && rest.begin < rest.limit / 2;) {
        if (!tw_ends_line(rest.text + rest.begin++))
            continue;
        TW_TRY(tw_piece_split(&rest, header->body.syntax, err));
        if (holds_only_rows(&rest, header))
            break;
        tries++;
    }
    *start = rest.begin;
done:
    tw_buffer_free(&rest.storage);
    return status;
}

tw_status tw_rows_sift(tw_records *records, const tw_header *header, tw_notes *notes, tw_error *err)
{
    cut_foot(records, notes);
    for (int i = 0; i < records->count; i++)
        TW_CHECK(sift_piece(records, &records->pieces[i], header, err));
    return TW_OK;
}
