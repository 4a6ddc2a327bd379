#include "read/typing.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

#define BIT(kind) (1U << TW_CELL_##kind)

enum {
    AMBIGUOUS_MARKS = BIT(POINT_OR_GROUP) | BIT(COMMA_OR_GROUP),
    MARKS = BIT(POINT) | BIT(COMMA) | AMBIGUOUS_MARKS,
    NUMBERS = BIT(NUMBER) | BIT(PADDED) | MARKS,
    DATES = BIT(DATE) | BIT(DAY_FIRST) | BIT(MONTH_FIRST) | BIT(EITHER_FIRST),
    STRAYS = BIT(TRUTH) | BIT(MEASURE) | BIT(TEXT),
    CURRENCIES = ((1U << TW_CURRENCIES) - 1) << TW_CELL_KINDS,
    FRACTIONAL_MEASURE = 1U << (TW_EVIDENCE_BITS - 1)
};

typedef struct tw_sighting {
    struct tw_sighting *next;
    uint32_t bits;
    int64_t row;
    bool utf8;
    char text[48];
} sighting;

static void remember(tw_evidence *evidence, uint32_t bits, tw_text text, int64_t row,
                     tw_arena *arena)
{
    sighting *first = TW_NEW(arena, sighting, 1);
    if (!first)
        return;
    text = tw_trim(text);
    *first =
        (sighting){.next = evidence->sightings, .bits = bits, .row = row, .utf8 = tw_is_utf8(text)};
    const int length = (int)tw_min((int64_t)text.length, sizeof first->text - sizeof "...");
    tw_format(first->text, sizeof first->text, "%.*s%s", length, text.bytes,
              (size_t)length < text.length ? "..." : "");
    evidence->sightings = first;
    evidence->seen |= bits;
}

void tw_evidence_add(tw_evidence *evidence, const tw_cell *cell, tw_text text, int64_t row,
                     int64_t count, tw_arena *arena)
{
    if (cell->kind == TW_CELL_MISSING)
        return;

    uint32_t bits = 1U << cell->kind;
    evidence->numbers += bits & NUMBERS ? count : 0;
    evidence->dates += bits & DATES ? count : 0;
    evidence->strays += bits & STRAYS ? count : 0;

    if (cell->currency)
        bits |= 1U << (TW_CELL_KINDS + cell->currency - 1);
    if (cell->kind == TW_CELL_MEASURE && memchr(text.bytes, '.', text.length - 1))
        bits |= FRACTIONAL_MEASURE;
    if (bits & ~evidence->seen)
        remember(evidence, bits, text, row, arena);
}

void tw_evidence_merge(tw_evidence *evidence, tw_evidence *more)
{
    sighting **end = &more->sightings;
    while (*end)
        end = &(*end)->next;
    *end = evidence->sightings;
    evidence->sightings = more->sightings;
    evidence->seen |= more->seen;
    evidence->numbers += more->numbers;
    evidence->dates += more->dates;
    evidence->strays += more->strays;
    *more = (tw_evidence){0};
}

/* Reads the levels in the order of their first rows, so that the sightings are the earliest. */
static void weigh_levels(tw_evidence *evidence, const tw_column *column, int64_t rows,
                         const tw_missing *missing, tw_arena *arena)
{
    tw_arena scratch = {0};
    int64_t *counts = TW_NEW(&scratch, int64_t, column->level_count + 1);
    arena->failed |= !counts;
    if (!counts)
        return;
    for (int64_t row = 0; row < rows; row++)
        counts[column->codes[row] + 1]++;

    for (int64_t row = 0, left = rows - counts[0]; left > 0; row++) {
        const int32_t code = column->codes[row];
        if (code < 0 || counts[code + 1] == 0)
            continue;
        const tw_text text = tw_level_text(column, code);
        const tw_cell cell = tw_cell_read(text, missing);
        tw_evidence_add(evidence, &cell, text, row, counts[code + 1], arena);
        if (tw_is_word(cell.kind))
            evidence->text_levels++;
        else if (cell.kind != TW_CELL_MISSING)
            evidence->numeric_levels++;
        left -= counts[code + 1];
        counts[code + 1] = 0;
    }
    tw_arena_free(&scratch);
}

tw_evidence tw_evidence_of_levels(const tw_column *column, int64_t rows, const tw_missing *missing,
                                  tw_arena *arena)
{
    tw_evidence evidence = {.has_levels = true};
    for (int32_t code = 0; code < column->level_count; code++) {
        if (tw_cell_read(tw_level_text(column, code), missing).kind != TW_CELL_TEXT) {
            weigh_levels(&evidence, column, rows, missing, arena);
            return evidence;
        }
    }

    /* Plain text, as is usual, need not be counted level by level. */
    int64_t filled = 0, first = 0;
    for (int64_t row = 0; row < rows; row++)
        filled += column->codes[row] >= 0;
    if (filled == 0)
        return evidence;
    while (column->codes[first] < 0)
        first++;
    tw_evidence_add(&evidence, &(tw_cell){.kind = TW_CELL_TEXT},
                    tw_level_text(column, column->codes[first]), first, filled, arena);
    evidence.text_levels = column->level_count;
    return evidence;
}

void tw_convert_levels(tw_column *column, tw_column_kind kind, int64_t rows,
                       const tw_missing *missing, tw_arena *arena)
{
    double *value_of = TW_NEW(arena, double, column->level_count + 1);
    double *numbers = TW_NEW(arena, double, rows);
    if (!value_of || !numbers)
        return;

    *value_of++ = NAN;
    for (int32_t code = 0; code < column->level_count; code++) {
        const tw_cell cell = tw_cell_read(tw_level_text(column, code), missing);
        value_of[code] = tw_cell_value(&cell, column->spelling);
    }
    for (int64_t row = 0; row < rows; row++)
        numbers[row] = value_of[column->codes[row]];
    *column = (tw_column){column->name, kind, column->spelling, .numbers = numbers};
}

/* Whether a column with much text in it is still meant to hold numbers or dates. */
static bool numeric_at_heart(const tw_evidence *evidence, bool mostly_typed)
{
    const bool fractions = evidence->seen & (MARKS | FRACTIONAL_MEASURE);
    if (evidence->numeric_levels <= evidence->text_levels)
        return false;
    if (evidence->text_levels > TW_FEW_LEVELS) /* ticket numbers, some of which have letters */
        return mostly_typed && fractions;
    const int64_t cells = evidence->numbers + evidence->dates + evidence->strays;
    const bool seldom_repeated = 2 * evidence->numeric_levels > cells;
    return mostly_typed || evidence->numeric_levels > TW_FEW_LEVELS ||
           (fractions && seldom_repeated);
}

tw_column_kind tw_kind_of(const tw_evidence *evidence, tw_want want)
{
    static const tw_column_kind ASKED[] = {
        [TW_WANT_NUMBERS] = TW_COLUMN_NUMBERS,
        [TW_WANT_DATES] = TW_COLUMN_DATES,
        [TW_WANT_TEXT] = TW_COLUMN_TEXT,
        [TW_WANT_NOTHING] = TW_COLUMN_SKIPPED,
    };
    if (want != TW_WANT_INFERRED && want != TW_WANT_TARGET)
        return ASKED[want];

    if (evidence->seen == BIT(TRUTH) && evidence->numbers == 0)
        return want == TW_WANT_TARGET ? TW_COLUMN_TEXT : TW_COLUMN_NUMBERS;
    if (evidence->seen & BIT(PADDED) && !(evidence->seen & (MARKS | DATES)))
        return TW_COLUMN_TEXT;

    const int64_t typed = tw_max(evidence->numbers, evidence->dates);
    const int64_t others = evidence->numbers + evidence->dates + evidence->strays - typed;
    if (9 * others > typed && !(evidence->has_levels && numeric_at_heart(evidence, typed > others)))
        return TW_COLUMN_TEXT;
    return evidence->dates > evidence->numbers ? TW_COLUMN_DATES : TW_COLUMN_NUMBERS;
}

static char proven(uint32_t seen, uint32_t one_bit, char one, uint32_t other_bit, char other)
{
    seen &= one_bit | other_bit;
    return seen == one_bit ? one : seen == other_bit ? other : '\0';
}

tw_spelling tw_evidence_spelling(const tw_evidence *evidence)
{
    return (tw_spelling){
        .decimal_mark = proven(evidence->seen, BIT(POINT), '.', BIT(COMMA), ','),
        .date_order = proven(evidence->seen, BIT(DAY_FIRST), 'd', BIT(MONTH_FIRST), 'm'),
    };
}

bool tw_evidence_tells_apart(const tw_evidence *evidence, tw_spelling a, tw_spelling b)
{
    return (evidence->seen & AMBIGUOUS_MARKS &&
            (a.decimal_mark == ',') != (b.decimal_mark == ',')) ||
           (evidence->seen & BIT(EITHER_FIRST) && (a.date_order == 'm') != (b.date_order == 'm'));
}

tw_spelling tw_spelling_of_options(const tw_options *options)
{
    return (tw_spelling){
        .decimal_mark = options->decimal ? options->decimal[0] : '\0',
        .date_order = options->date_order ? options->date_order[0] : '\0',
    };
}

static void agree(char *agreed, char mine)
{
    if (mine)
        *agreed = !*agreed || *agreed == mine ? mine : '?';
}

void tw_spelling_agree(tw_spelling *agreed, tw_spelling spelling)
{
    agree(&agreed->decimal_mark, spelling.decimal_mark);
    agree(&agreed->date_order, spelling.date_order);
}

/* One column on its way to a verdict. */
typedef struct hearing {
    const tw_data *table;
    tw_column *column;
    const tw_evidence *evidence;
    const tw_clues *clues;
    tw_arena *arena;
} hearing;

typedef struct witness {
    sighting cell;
    tw_place place;
} witness;

/* The first cell among `bits`, on any rank. Only the first objection is heard. */
static bool call_witness(const hearing *trial, uint32_t bits, witness *called)
{
    if (!(trial->evidence->seen & bits) || trial->column->fault)
        return false;

    const sighting *first = NULL;
    for (const sighting *each = trial->evidence->sightings; each; each = each->next)
        if (each->bits & bits && (!first || each->row < first->row))
            first = each;
    if (first)
        *called = (witness){*first, tw_table_place(trial->table, first->row)};
    return tw_cluster_first(trial->evidence->cluster, first != NULL, called, sizeof *called);
}

/* Faults the column for its first cell among `bits`, if it has one. */
static void object(const hearing *trial, uint32_t bits, const char *cause)
{
    witness first;
    if (!call_witness(trial, bits, &first))
        return;
    if (first.cell.utf8)
        tw_column_fault(trial->column, trial->arena, "%s, column '%s': '%s' %s", first.place.text,
                        trial->column->name, first.cell.text, cause);
    else
        tw_column_fault(trial->column, trial->arena, "%s, column '%s': " TW_NOT_UTF8,
                        first.place.text, trial->column->name);
}

/* Faults the column if its cells among `bits`, which exclude each other, are not all alike. */
static void object_to_mixture(const hearing *trial, uint32_t bits, const char *what)
{
    witness first;
    if (__builtin_popcount(trial->evidence->seen & bits) < 2 || !call_witness(trial, bits, &first))
        return;
    char cause[512];
    tw_format(cause, sizeof cause, "has another %s than '%s' at %s", what, first.cell.text,
              first.place.text);
    object(trial, bits & ~first.cell.bits, cause);
}

static char clear_clue(char clue)
{
    return clue == '?' ? '\0' : clue;
}

/* For a column whose only marks could each be a decimal or a thousands mark; 0 if nothing tells. */
static char likeliest_mark(uint32_t seen, const tw_clues *clues)
{
    if (clear_clue(clues->neighbours.decimal_mark))
        return clues->neighbours.decimal_mark;

    /* Semicolons go with decimal commas, and commas with decimal points. */
    const char customary = clues->separator == ';' ? ',' : clues->separator == ',' ? '.' : '\0';
    const char written = proven(seen, BIT(POINT_OR_GROUP), '.', BIT(COMMA_OR_GROUP), ',');
    const char trained = clues->training.decimal_mark;
    if (trained && (trained == written || trained == customary || !customary))
        return trained;
    if (customary == '.' || (written == '.' && !customary))
        return '.';
    return written == customary ? written : '\0';
}

static void settle_numbers(const hearing *trial)
{
    const uint32_t seen = trial->evidence->seen;
    char mark = trial->clues->fixed.decimal_mark;

    object_to_mixture(trial, CURRENCIES, "currency");
    object_to_mixture(trial, BIT(POINT) | BIT(COMMA), "decimal mark");
    if (mark)
        object(trial, mark == '.' ? BIT(COMMA) : BIT(POINT),
               "does not have the decimal mark of --decimal or of the rows before it");
    else
        mark = tw_evidence_spelling(trial->evidence).decimal_mark;

    if (!mark && seen & AMBIGUOUS_MARKS)
        mark = likeliest_mark(seen, trial->clues);
    if (!mark)
        object(trial, AMBIGUOUS_MARKS,
               "could have a decimal mark or a thousands mark; pass --decimal . or --decimal ,");
    trial->column->spelling.decimal_mark = mark;
}

static void settle_dates(const hearing *trial)
{
    const tw_clues *clues = trial->clues;
    char order = clues->fixed.date_order;

    object_to_mixture(trial, BIT(DAY_FIRST) | BIT(MONTH_FIRST), "order of day and month");
    if (order)
        object(trial, order == 'd' ? BIT(MONTH_FIRST) : BIT(DAY_FIRST),
               "does not have the order of day and month of --date-order or of the rows before it");
    else
        order = tw_evidence_spelling(trial->evidence).date_order;

    if (!order && trial->evidence->seen & BIT(EITHER_FIRST))
        order = clear_clue(clues->neighbours.date_order) ? clues->neighbours.date_order
                                                         : clues->training.date_order;
    if (!order)
        object(trial, BIT(EITHER_FIRST),
               "is ambiguous: the day or the month could be first; pass --date-order dmy or mdy");
    trial->column->spelling.date_order = order;
}

#define NOT_A(thing) "is not a " thing "; correct it, or list it in --na"
#define OR_RETYPE ", or name the column in --categorical or --drop"

void tw_settle(const tw_data *table, tw_column *column, tw_column_kind kind, tw_want want,
               const tw_evidence *evidence, const tw_clues *clues, tw_arena *arena)
{
    const hearing trial = {table, column, evidence, clues, arena};
    const bool dates = kind == TW_COLUMN_DATES;
    const bool truths = !dates && (want == TW_WANT_NUMBERS || evidence->numbers == 0);

    const char *cause = dates ? NOT_A("date") : NOT_A("number");
    if (want == TW_WANT_INFERRED)
        cause = dates ? NOT_A("date") OR_RETYPE : NOT_A("number") OR_RETYPE;
    object(&trial, (dates ? NUMBERS : DATES) | (truths ? STRAYS & ~BIT(TRUTH) : STRAYS), cause);
    if (dates)
        settle_dates(&trial);
    else
        settle_numbers(&trial);
}
