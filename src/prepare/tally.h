/* Counts of what happened to rows and cells, which add up across the batches of a stream. */
#ifndef TW_PREPARE_TALLY_H
#define TW_PREPARE_TALLY_H

#include "base/cluster.h"
#include "base/notes.h"

/* Starts as {0}, and a failure sticks. */
typedef struct tw_tally {
    tw_buffer entries;
    tw_arena arena;
} tw_tally;

/*
 * Counts towards the note "<subject>: <count> <noun>s <phrase>", whose phrase is the first one
 * given for that code and subject. `code` and `noun` are static. Does nothing if `tally` is NULL.
 */
void tw_tally_add(tw_tally *tally, const char *code, const char *subject, int64_t count,
                  const char *noun, const char *phrase, ...) TW_PRINTF(6);

/* Makes the tally that of all ranks. Does nothing if it is NULL. */
tw_status tw_tally_pool(tw_tally *tally, tw_cluster *cluster, tw_error *err);

/* Turns the counts into notes, if `notes` is not NULL, and frees the tally. */
void tw_tally_close(tw_tally *tally, tw_notes *notes);

#endif
