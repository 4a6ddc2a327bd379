#include "read/totals.h"

#include <inttypes.h>
#include <math.h>

#include "read/typing.h"

/* Beside any text that mentions a total. */
static const char *const LABELS[] = {"sum", "all", "summe", "gesamt", "average", "mean"};

/* Subtotals show near the top. A first window holds this much on any number of threads. */
enum { TOP_SIZE = 1 << 18, MOST_GROUPS = 32 };

/* As in "North Total", "Subtotal" and "Totaal". With no early exit, the loop vectorises. */
static bool mentions_total(tw_text text)
{
    unsigned char found = 0;
    for (size_t at = 0; at + 4 <= text.length; at++)
        found |= ((text.bytes[at] | 0x20) == 't') & ((text.bytes[at + 1] | 0x20) == 'o') &
                 ((text.bytes[at + 2] | 0x20) == 't') & ((text.bytes[at + 3] | 0x20) == 'a');
    return found;
}

static const tw_record *record_at(const tw_records *records, tw_position at)
{
    return &records->pieces[at.piece].records[at.record];
}

static int64_t line_at(const tw_records *records, tw_position at)
{
    return records->pieces[at.piece].first_line + record_at(records, at)->line;
}

/* Empty beyond the record's end. */
static tw_text text_at(const tw_records *records, tw_position at, int64_t column)
{
    const tw_record *record = record_at(records, at);
    if (column >= record->cells)
        return (tw_text){"", 0};
    return tw_trim(tw_cell_inside(tw_piece_cell(&records->pieces[at.piece], record, column)));
}

static double value_at(const tw_records *records, tw_position at, int64_t column, char mark)
{
    const tw_cell cell = tw_cell_read(text_at(records, at, column), &(tw_missing){0});
    return tw_cell_value(&cell, (tw_spelling){.decimal_mark = mark});
}

static bool is_label(tw_text text)
{
    text.length -= text.bytes[text.length - 1] == ':';
    for (int i = 0; i < TW_COUNT(LABELS); i++)
        if (tw_spells(text, LABELS[i]))
            return true;
    return mentions_total(text);
}

/* The first column with a label, or -1 if there is none, or other text too. */
static int64_t label_column(const tw_records *records, tw_position at)
{
    int64_t found = -1;
    for (int64_t column = record_at(records, at)->cells; column-- > 0;) {
        const tw_text text = text_at(records, at, column);
        if (text.length == 0 || tw_is_digit(*text.bytes) || *text.bytes == '-' ||
            tw_cell_read(text, &(tw_missing){0}).kind != TW_CELL_TEXT)
            continue;
        if (!is_label(text))
            return -1;
        found = column;
    }
    return found;
}

bool tw_looks_like_totals(const tw_records *records, tw_position at)
{
    return label_column(records, at) >= 0;
}

/* A labelled record, and how many of the records above it it may add up. */
typedef struct group {
    tw_position foot;
    int64_t size;
} group;

typedef struct addition {
    double claim, sum, largest;
    int64_t terms;
} addition;

static addition add_up(const tw_records *records, group rows, int64_t column, char mark)
{
    addition found = {.claim = value_at(records, rows.foot, column, mark)};

    while (!isnan(found.claim) && rows.size-- > 0 && tw_records_step_back(records, &rows.foot)) {
        const double term = value_at(records, rows.foot, column, mark);
        if (isnan(term) || term == 0.0)
            continue;
        found.terms++;
        found.sum += term;
        found.largest = fmax(found.largest, fabs(term));
    }
    return found;
}

/* Whether each group's foot has its sum. A total of subtotals has no terms, and is passed over. */
static bool sums_groups(const tw_records *records, const group *groups, int count, int64_t column,
                        char mark)
{
    const double ROUNDING = 0.005, BY_FAR = 10.0;
    bool shown = false;

    for (int k = 0; k < count; k++) {
        const addition found = add_up(records, groups[k], column, mark);
        if (!records->first) /* only the last rows of a long file are at hand */
            return fabs(found.claim) > BY_FAR * found.largest;
        if (isnan(found.claim) ||
            (found.terms > 0 && fabs(found.claim - found.sum) > ROUNDING * fabs(found.sum)))
            return false;
        shown |= found.terms > 1;
    }
    return shown;
}

/* Years and means are not sums, but among very many columns one would add up by chance. */
static bool sums_enough_columns(const tw_records *records, const group *groups, int count)
{
    enum { COLUMNS_FOR_ONE_SUM = 8 };
    int64_t sums = 0, numbers = 0;

    for (int64_t column = 0; column < record_at(records, groups->foot)->cells; column++) {
        numbers += fabs(value_at(records, groups->foot, column, '.')) > 0.0;
        sums += sums_groups(records, groups, count, column, '.') ||
                sums_groups(records, groups, count, column, ',');
    }
    return sums > 0 && COLUMNS_FOR_ONE_SUM * sums >= numbers;
}

static bool occurs_above(const tw_records *records, tw_position at, int64_t column)
{
    const tw_text label = text_at(records, at, column);
    while (tw_records_step_back(records, &at)) {
        const tw_text other = text_at(records, at, column);
        if (other.length == label.length && memcmp(other.bytes, label.bytes, label.length) == 0)
            return true;
    }
    return false;
}

bool tw_holds_totals(const tw_records *records, tw_position at, tw_notes *notes)
{
    const bool is_category = occurs_above(records, at, label_column(records, at));
    const bool sums = (records->first || !is_category) &&
                      sums_enough_columns(records, &(group){at, INT64_MAX}, 1);

    if (sums)
        tw_notes_add(notes, "totals_row", "%s line %" PRId64 " holds totals and was skipped",
                     records->input->name, line_at(records, at));
    else if (!is_category)
        tw_notes_add(notes, "totals_label",
                     "%s line %" PRId64 " is labelled like a row of totals, but lacks the sums of "
                     "the rows above it and was read as data; remove it if it is a summary",
                     records->input->name, line_at(records, at));
    return sums;
}

static int find_groups(const tw_records *records, group *groups)
{
    int count = 0;
    int64_t size = 0;

    for (tw_position at = {0}; at.piece < records->count; at.piece++) {
        const tw_piece *piece = &records->pieces[at.piece];
        for (at.record = 0; at.record < piece->count; at.record++) {
            const tw_text text = tw_record_text(piece, record_at(records, at));
            if (count == MOST_GROUPS || text.bytes + text.length > piece->text + TOP_SIZE)
                return count;
            if (!mentions_total(text)) {
                size++;
            } else if (size > 0) {
                groups[count++] = (group){at, size};
                size = 0;
            }
        }
    }
    return count;
}

tw_status tw_refuse_subtotals(const tw_records *records, tw_error *err)
{
    const tw_text top = {records->input->text, (size_t)tw_min((int64_t)records->end, TOP_SIZE)};
    group groups[MOST_GROUPS];
    const int count = mentions_total(top) ? find_groups(records, groups) : 0;

    if (count == 0 || !sums_enough_columns(records, groups, count))
        return TW_OK;
    return TW_FAIL(
        err, TW_ERROR_DATA,
        "%s line %" PRId64 " holds totals of the rows above it, which would count "
        "twice; remove the rows of subtotals, or pass --keep-totals to read them as data",
        records->input->name, line_at(records, groups->foot));
}
