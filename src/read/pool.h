/* What the ranks have each found in their rows, put together as one process would have found it. */
#ifndef TW_READ_POOL_H
#define TW_READ_POOL_H

#include "read/typing.h"

/* Replaces each column's evidence with that of all ranks. The sightings stay where they are. */
tw_status tw_pool_evidence(tw_cluster *cluster, tw_evidence *evidence, int64_t count,
                           tw_error *err);

/* Levels that several ranks have were counted several times. This mends that where it matters. */
tw_status tw_pool_levels(tw_evidence *pooled, const tw_column *column, tw_want want,
                         const tw_missing *missing, tw_error *err);

/* Gives each column the first fault that any rank found in it. `arena` holds the words. */
tw_status tw_pool_faults(tw_cluster *cluster, tw_column *columns, int64_t count, tw_arena *arena,
                         tw_error *err);

/* All ranks' notes in order. Ranks that share a file note the same things, which are kept once. */
tw_status tw_pool_notes(tw_cluster *cluster, tw_notes *notes, tw_error *err);

#endif
