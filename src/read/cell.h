/* What one cell of text says: a number, a date, nothing, or something else. */
#ifndef TW_READ_CELL_H
#define TW_READ_CELL_H

#include "read/names.h"

typedef enum tw_cell_kind {
    TW_CELL_MISSING,
    TW_CELL_NUMBER,         /* 12, 1e3, 1 200: the decimal mark makes no difference */
    TW_CELL_PADDED,         /* 007 */
    TW_CELL_POINT,          /* 1.5 and 1,200.5 need a decimal point */
    TW_CELL_COMMA,          /* 1,5 and 1.200,5 need a decimal comma */
    TW_CELL_POINT_OR_GROUP, /* 1.200 */
    TW_CELL_COMMA_OR_GROUP, /* 1,200 */
    TW_CELL_DATE,           /* 2024-01-31, 31 Jan 2024, 01.02.2024 */
    TW_CELL_DAY_FIRST,      /* 31/01/2024 */
    TW_CELL_MONTH_FIRST,    /* 01/31/2024 */
    TW_CELL_EITHER_FIRST,   /* 01/02/2024 */
    TW_CELL_TRUTH,          /* true and false, worth 1 and 0 */
    TW_CELL_MEASURE,        /* 12k, <5, 3 km: a number and more */
    TW_CELL_TEXT,
    TW_CELL_KINDS
} tw_cell_kind;

typedef struct tw_cell {
    tw_cell_kind kind;
    double value; /* with a decimal point, or day first; NaN if there is none */
    double other; /* with a decimal comma, or month first; the same unless the cell is ambiguous */
    int currency; /* from 1, or 0 */
} tw_cell;

enum { TW_CURRENCIES = 5 };

/* The cells that mean a missing value, beside the empty one. */
typedef struct tw_missing {
    bool chosen; /* by --na, whose words then stand in for the usual ones */
    tw_text *words;
    double *numbers; /* of the words that are numbers, so that -999 also matches -999.0 */
    int64_t word_count, number_count;
} tw_missing;

/* From the text of --na, which may be NULL and is borrowed. A failure shows in the arena. */
tw_missing tw_missing_new(const char *list, tw_arena *arena);
bool tw_is_missing(const tw_missing *missing, tw_text trimmed);

static inline bool tw_is_missing_number(const tw_missing *missing, double value)
{
    for (int64_t i = 0; i < missing->number_count; i++)
        if (value == missing->numbers[i])
            return true;
    return false;
}

/* `text` is without its quotes. */
tw_cell tw_cell_read(tw_text text, const tw_missing *missing);

/* Whether trimmed text is a date, with or without a time. If so it fills the cell. */
bool tw_date_read(tw_text text, tw_cell *cell);

/* A raw cell without the quotes around it, and the blanks around those. Inner quotes stay doubled.
 */
tw_text tw_cell_inside(tw_text raw);

static inline bool tw_cell_is_blank(tw_text raw)
{
    return tw_trim(tw_cell_inside(raw)).length == 0;
}

/* Appends a raw cell's contents. */
void tw_cell_unquote(tw_text raw, tw_buffer *out);

static inline bool tw_is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static inline bool tw_is_letter(char byte)
{
    return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
}

/* Whether `text` is `word`, which is in lower case, in any case. */
bool tw_spells(tw_text text, const char *word);

#endif
