/* Converts a few cells of one column of delimited text. */
#ifndef TW_READ_TILE_H
#define TW_READ_TILE_H

#include "read/builder.h"
#include "read/dictionary.h"

/* What one thread knows of one column. */
typedef struct tw_tally {
    tw_evidence evidence;
    tw_dictionary
        *cells; /* of a text column: raw, with their quotes; the codes are this thread's */
} tw_tally;

/* Up to TW_TILE rows of one column. */
typedef struct tw_tile {
    const tw_piece *piece;
    const tw_record *records;
    int64_t count, first_row;
    const tw_field *field;
    tw_tally *tally;
} tw_tile;

/* Both add to the tally, which lives in `arena`. A failure shows there. */
void tw_tile_values(const tw_tile *cells, const tw_missing *missing, double *values,
                    tw_arena *arena);
void tw_tile_codes(const tw_tile *cells, int32_t *codes, tw_arena *arena);

#endif
