/*
 * Lists of column names, as options give them. A name may hold commas and operators: it is
 * recognised from the table, or else written between backticks or double quotes.
 */
#ifndef TW_PREPARE_LIST_H
#define TW_PREPARE_LIST_H

#include "read/table.h"

/* The most separators that a name without quotes can span. */
enum { TW_MOST_SEPARATORS = 6 };

/* A copy of [begin, end) without the blanks and quotes around it; NULL without memory. */
const char *tw_unquote(const char *begin, const char *end, tw_arena *arena);

/* The first `separator` in [begin, end) that is outside quotes and brackets, else `end`. */
const char *tw_find_separator(const char *begin, const char *end, char separator);

/*
 * Where the item at `begin` ends: after the shortest run of pieces that names a column, whose
 * position is then given, or else at the first separator, with the position -1.
 */
const char *tw_next_item(const tw_data *table, const char *begin, const char *end, char separator,
                         int64_t *position, tw_arena *arena);

/* Sets the `bit` of marks[position] for each column in the list of the option `flag`. */
tw_status tw_mark_columns(const tw_data *table, const char *flag, const char *list, uint8_t bit,
                          uint8_t *marks, tw_error *err);

#endif
