/*
 * A text column whose dictionaries outgrow the budget is most likely an identifier. From then on
 * its texts are only counted, in constant memory, and it cannot be used.
 */
#ifndef TW_READ_CENSUS_H
#define TW_READ_CENSUS_H

#include "read/dictionary.h"

typedef struct tw_census tw_census;

/* The dictionaries of a table in the making. */
typedef struct tw_dictionaries {
    int64_t columns;
    int parts;
    tw_dictionary *(*at)(const void *context, int64_t column, int part); /* may return NULL */
    const void *context;
    tw_census **census; /* for each column; NULL while it keeps its dictionaries */
} tw_dictionaries;

/*
 * Gives the largest columns a census until the rest fit, and empties the dictionaries of all that
 * have one into it. A failure shows in the arena.
 */
void tw_census_review(const tw_dictionaries *all, tw_arena *arena);

/* Gives the column its fault and its variety. Of the codes only the signs matter. */
void tw_census_finish(const tw_census *census, int64_t rows, const int32_t *codes,
                      tw_column *column, tw_arena *arena);

#endif
