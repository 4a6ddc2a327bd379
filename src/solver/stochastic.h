/* Updates from batches of rows, in an order that is reshuffled for each epoch. */
#ifndef TW_SOLVER_STOCHASTIC_H
#define TW_SOLVER_STOCHASTIC_H

#include "solver/deck.h"
#include "solver/lazy.h"
#include "solver/single_rows.h"

typedef struct tw_stochastic {
    tw_objective *objective;
    const tw_options *options;
    int64_t batch_size;
    int64_t per_epoch; /* updates */

    int64_t count;  /* of the rows that have weight */
    int64_t *order; /* all of them, or a hand of the deck */
    int64_t dealt, next;
    double per_weight; /* one over the mean weight, which makes a batch's gradient unbiased */
    tw_random random;

    /* Only for rows on disk. A linear model reads each hand from a copy, through `hand`. */
    tw_deck deck;
    int64_t undealt;
    tw_risk hand;
    char *copy;
    size_t copy_size;
    tw_arena *arena;

    tw_minibatch batch; /* for a linear model; other objectives have `add_rows` */
    tw_range loaded;    /* the part of `order` that it holds */
    tw_lazy *lazy;
    tw_single_rows single_rows;
    double *gradient;
} tw_stochastic;

/* `per_epoch` is 1 if one batch holds every row, and then nothing more is set up. */
tw_status tw_stochastic_init(tw_stochastic *stochastic, tw_run *run, int64_t batch_size,
                             tw_error *err);

/* Call this once the updater has its rate. */
tw_status tw_stochastic_attach(tw_stochastic *stochastic, tw_updater *updater, tw_arena *arena,
                               tw_error *err);

/* Makes that many updates, or fewer if the weights cease to be finite. */
tw_status tw_stochastic_advance(tw_stochastic *stochastic, tw_updater *updater, int64_t updates,
                                tw_error *err);

#endif
