/* From what a column's cells looked like to its type, its spelling and its fault. */
#ifndef TW_READ_TYPING_H
#define TW_READ_TYPING_H

#include "read/cell.h"
#include "read/reader.h"

/* More levels than this are not a short list of categories, nor a few kinds of stray remark. */
enum { TW_FEW_LEVELS = 20 };

enum { TW_EVIDENCE_BITS = TW_CELL_KINDS + TW_CURRENCIES + 1 };

/* What the cells of a column have shown. Starts as {0}. */
typedef struct tw_evidence {
    uint32_t seen; /* a bit for each kind of cell, then one for each currency */
    int64_t numbers, dates, strays;
    struct tw_sighting *sightings; /* the first cell for each bit */
    tw_cluster *cluster;           /* the ranks that hold the other sightings, once it is pooled */

    /* Known only for a column that was read as text. */
    bool has_levels;
    int64_t numeric_levels, text_levels; /* dates and measures count as numeric */
} tw_evidence;

static inline bool tw_evidence_has(const tw_evidence *evidence, tw_cell_kind kind)
{
    return evidence->seen >> kind & 1;
}

/* Whether a level of this kind counts among `text_levels`. */
static inline bool tw_is_word(tw_cell_kind kind)
{
    return kind == TW_CELL_TEXT || kind == TW_CELL_TRUTH;
}

/* Counts a cell that occurs `count` times, first in `row`. A failure shows in the arena. */
void tw_evidence_add(tw_evidence *evidence, const tw_cell *cell, tw_text text, int64_t row,
                     int64_t count, tw_arena *arena);
void tw_evidence_merge(tw_evidence *evidence, tw_evidence *more);

/* The evidence of a text column. A failure shows in the arena. */
tw_evidence tw_evidence_of_levels(const tw_column *column, int64_t rows, const tw_missing *missing,
                                  tw_arena *arena);

/* The decimal mark and date order that some cell proves and none contradicts. */
tw_spelling tw_evidence_spelling(const tw_evidence *evidence);

/* Whether reading the cells under these two spellings gives different values. */
bool tw_evidence_tells_apart(const tw_evidence *evidence, tw_spelling a, tw_spelling b);

tw_column_kind tw_kind_of(const tw_evidence *evidence, tw_want want);

/* What is known of a column's spelling apart from its own cells, from the strongest clue down. */
typedef struct tw_clues {
    tw_spelling fixed;      /* by an option, or by rows that are already handed on */
    tw_spelling neighbours; /* what the other columns agree on */
    tw_spelling training;
    char separator; /* or 0 */
} tw_clues;

tw_spelling tw_spelling_of_options(const tw_options *options);

/* Collects `neighbours`. Start from {0}; where columns disagree, the result is '?'. */
void tw_spelling_agree(tw_spelling *agreed, tw_spelling spelling);

/*
 * Sets the spelling of a column of numbers or dates, or else its fault, which `arena` holds. With
 * pooled evidence it is collective.
 */
void tw_settle(const tw_data *table, tw_column *column, tw_column_kind kind, tw_want want,
               const tw_evidence *evidence, const tw_clues *clues, tw_arena *arena);

/* Makes a settled text column one of `kind`. A failure shows in the arena. */
void tw_convert_levels(tw_column *column, tw_column_kind kind, int64_t rows,
                       const tw_missing *missing, tw_arena *arena);

/* The cell's value under a spelling. */
static inline double tw_cell_value(const tw_cell *cell, tw_spelling spelling)
{
    const bool date = cell->kind == TW_CELL_EITHER_FIRST;
    return (date ? spelling.date_order == 'm' : spelling.decimal_mark == ',') ? cell->other
                                                                              : cell->value;
}

#endif
