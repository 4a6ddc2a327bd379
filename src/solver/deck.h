/*
 * A shuffle of rows that are on disk. The rows are cut into blocks, and dealt in hands that fit in
 * memory. A hand has one block, drawn at random, from each stretch of the data, so that it is a
 * fair sample even of sorted rows.
 */
#ifndef TW_SOLVER_DECK_H
#define TW_SOLVER_DECK_H

#include "base/random.h"
#include "matrix/matrix.h"

typedef struct tw_deck {
    const tw_examples *examples;
    int64_t hand_rows; /* a whole number of batches */
    bool hand_fits;    /* false if one batch is already more than memory should hold */

    int64_t stretch_blocks;
    uint64_t seed;   /* of this epoch */
    int64_t drawn;   /* blocks */
    int64_t at, end; /* what is left of the last one */
} tw_deck;

/* `count` of the rows have weight. */
tw_deck tw_deck_of(const tw_examples *examples, int64_t count, int64_t batch_size);

/* Starts an epoch. */
void tw_deck_shuffle(tw_deck *deck, tw_random *random);

/* Lists the next `count` rows that have weight, block by block. The epoch must have so many left.
 */
void tw_deck_deal(tw_deck *deck, int64_t count, int64_t *rows);

#endif
