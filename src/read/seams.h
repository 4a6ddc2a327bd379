/*
 * Where two ranks' portions meet inside a file. A rank that starts there knows neither its line nor
 * whether it is inside quotes. So it guesses, reads, and then checks that it began where the rank
 * before it stopped. Only a wrong guess or a failure costs a second reading.
 */
#ifndef TW_READ_SEAMS_H
#define TW_READ_SEAMS_H

#include "read/header.h"
#include "read/portion.h"

/* The start of a record. Line 0 means that it is not known. */
typedef struct tw_spot {
    int64_t offset, line;
} tw_spot;

/* Starts as {0}. */
typedef struct tw_seams {
    tw_spot origin;      /* where splitting starts, if that is not at the top of the file */
    tw_spot first, past; /* the portion's first record, and the next portion's */
    bool line_in_note;   /* a guessed line has gone into a note */
} tw_seams;

/* Moves records that were just started to a little before `begin`. LIBSVM has no `header`. */
tw_status tw_seams_approach(tw_seams *seams, tw_records *records, const tw_header *header,
                            int64_t begin, tw_error *err);

/* Sets `spot`, unless it is known, if the window reaches the first record from `offset` on. */
void tw_spot_find(tw_spot *spot, const tw_records *records, int64_t offset);

static inline int64_t tw_spot_line(tw_spot spot)
{
    return spot.line > 0 ? spot.line : INT64_MAX;
}

bool tw_is_guessed_line(int64_t line);

typedef enum tw_seams_verdict {
    TW_SEAMS_MEET, /* all ranks' rows are right, and so are this table's lines */
    TW_SEAMS_WAIT, /* another rank reads again */
    TW_SEAMS_READ_AGAIN
} tw_seams_verdict;

/*
 * Collective. `reading` is how this rank's reading ended, with its message in `err`. That is
 * returned only if it is no effect of a guess, and the first failure in the whole input.
 */
tw_status tw_seams_check(tw_seams *seams, tw_cluster *cluster, tw_status reading, tw_data *table,
                         tw_seams_verdict *verdict, tw_error *err);

#endif
