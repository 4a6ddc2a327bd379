/* The levels of a categorical column, and the classes of a target. */
#ifndef TW_PREPARE_LEVELS_H
#define TW_PREPARE_LEVELS_H

#include "base/cluster.h"
#include "base/number.h"
#include "read/table.h"

/* In sort order. The missing level, if there is one, is "" and comes last. */
typedef struct tw_levels {
    int64_t count;
    const char *const *names;
    bool numbered; /* every level is a number: they sort by value, and "1.0" matches 1 */
} tw_levels;

enum { TW_UNSEEN = -2 };

/* Row i has the meaning key[codes[i]]. Both `key` and the result of tw_code_weights start at -1. */
typedef struct tw_coding {
    const int32_t *codes;
    int64_t count;
    const int64_t *key; /* TW_UNSEEN where there is none */
} tw_coding;

/* Codes for the distinct numbers, in order of appearance. NaN has the code -1. */
tw_status tw_code_numbers(int64_t rows, const double *numbers, tw_arena *arena, tw_coding *coding,
                          const double **distinct, tw_error *err);

/* The total weight of the rows with each code, or NULL without memory. */
double *tw_code_weights(int64_t rows, const tw_coding *coding, const double *weight,
                        tw_arena *arena);

/* Days since 1970 as "2024-03-01", with the time of day if there is one. */
void tw_date_text(double days, char text[TW_NUMBER_TEXT_SIZE]);

/* Spells out a column of numbers or dates. Text stays as it is. */
tw_status tw_column_as_text(tw_column *column, int64_t rows, tw_arena *arena, tw_error *err);

/* Among numbers, makes NA and the like gaps. `numbered` is true where training showed that. */
tw_status tw_column_find_gap_words(tw_cluster *cluster, tw_column *text, int64_t rows,
                                   bool numbered, tw_arena *arena, tw_error *err);

/* The levels of the codes that have some weight on any rank. They live in `arena`. */
tw_status tw_levels_learn(tw_cluster *cluster, const tw_column *text, const double *code_weight,
                          tw_arena *arena, tw_levels *levels, tw_error *err);

bool tw_levels_are_sorted(const tw_levels *levels);

/* The index of a level, or TW_UNSEEN. */
int64_t tw_levels_find(const tw_levels *levels, const char *name);

/* Codes a text column by its index in `levels`. */
tw_status tw_levels_match(const tw_levels *levels, const tw_column *text, tw_arena *arena,
                          tw_coding *coding, tw_error *err);

/* Notes levels that differ only in case, spacing or punctuation. */
void tw_levels_note_twins(const tw_levels *levels, const char *column, tw_notes *notes);

static inline const char *tw_level_label(const char *name)
{
    return name[0] ? name : "(missing)";
}

#endif
