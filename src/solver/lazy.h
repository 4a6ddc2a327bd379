/*
 * Updates that cost only the non-zeros of their rows. A column that a batch does not touch is left
 * behind, and is brought up to date in closed form when it is next needed. The iterates are those
 * of the plain method.
 */
#ifndef TW_SOLVER_LAZY_H
#define TW_SOLVER_LAZY_H

#include "objective/minibatch.h"
#include "solver/updater.h"

typedef struct tw_lazy tw_lazy;

/*
 * Leaves *lazy NULL if the rule has no closed form under this penalty and these options. `one_tile`
 * promises that each update has one call of tw_lazy_add_rows.
 */
tw_status tw_lazy_new(tw_updater *updater, const tw_risk *risk, bool one_tile, tw_arena *arena,
                      tw_lazy **lazy, tw_error *err);

/* Adds the gradient of some loaded sparse rows to the coming update. Spoils those rows. */
void tw_lazy_add_rows(tw_lazy *lazy, tw_minibatch *batch, tw_range rows, double factor);

void tw_lazy_update(tw_lazy *lazy);

/* Brings every column up to date. Call it before reading the weights or changing the rate. */
void tw_lazy_settle(tw_lazy *lazy);

#endif
