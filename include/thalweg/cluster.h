/* Fitting one model on several processes, each of which holds some of the rows. */
#ifndef THALWEG_CLUSTER_H
#define THALWEG_CLUSTER_H

#include <thalweg/options.h>

TW_BEGIN_DECLS

/*
 * How the processes, or ranks, reach each other. All ranks call the same function with the same
 * count, on the thread that called the library. It returns false if the exchange broke down.
 */
typedef struct tw_communicator {
    int rank, size;

    /* Replaces `values` with their sums over all ranks: the same bits on every rank. */
    bool (*allreduce)(void *context, double *values, int64_t count);

    /* Puts the `size` bytes of each rank's `own` into `all`, in the order of the ranks. */
    bool (*allgather)(void *context, const void *own, int64_t size, void *all);

    void *context;

    /* How many other ranks are on this machine. They share the default of `memory` equally. */
    int neighbours;
} tw_communicator;

/*
 * Makes reading, tw_fit and tw_evaluate collective: every rank calls them, with the same options.
 * Reading takes the same paths everywhere, and gives this rank its share of their rows. The others
 * give every rank the result for all ranks' rows; a rank may have none. If one rank fails, all
 * return its error. The communicator is copied.
 */
TW_API void tw_options_set_communicator(tw_options *options, const tw_communicator *communicator);

TW_END_DECLS

#endif
