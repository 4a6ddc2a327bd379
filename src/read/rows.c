#include "read/rows.h"

#include <inttypes.h>

#include "read/totals.h"
#include "read/typing.h"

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
    tw_position at = {records->count - 1, records->pieces[records->count - 1].count},
                foot = {-1, 0};
    bool totals_may_come = !records->input->options->keep_totals;

    while (tw_records_step_back(records, &at)) {
        const tw_piece *piece = &records->pieces[at.piece];
        if (!is_empty_row(piece, &piece->records[at.record])) {
            if (!totals_may_come || !tw_looks_like_totals(records, at) ||
                (records->last && !tw_holds_totals(records, at, notes)))
                break;
            totals_may_come = false;
        }
        foot = at;
    }
    if (foot.piece >= 0)
        tw_records_hold_back(records, foot);
}

static tw_status refuse_ragged(const tw_records *records, const tw_piece *piece,
                               const tw_record *record, int64_t width, tw_error *err)
{
    const tw_input *input = records->input;
    const int64_t line = piece->first_line + record->line;
    const tw_text text = tw_record_text(piece, record);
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
    if (records->first && !records->input->options->keep_totals)
        TW_CHECK(tw_refuse_subtotals(records, err));
    return TW_OK;
}
