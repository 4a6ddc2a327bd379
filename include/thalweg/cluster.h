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
} tw_communicator;

/*
 * Makes tw_data_read and tw_fit collective: every rank calls them, with the same options.
 * tw_data_read takes the same paths everywhere, and reads this rank's share of their rows. tw_fit
 * gives every rank the model of all ranks' rows; a rank may have none. If one rank fails, all
 * return its error. The communicator is copied.
 */
TW_API void tw_options_set_communicator(tw_options *options, const tw_communicator *communicator);

TW_END_DECLS

#endif
