/* Threads that stand in for the ranks of a cluster. */
#ifndef TESTS_RANKS_H
#define TESTS_RANKS_H

#include <thalweg/cluster.h>

enum { MOST_RANKS = 8 };

/* It must not assert, which only the main thread can do: leave the results in the context. */
typedef void (*rank_task)(void *context, const tw_communicator *link);

/*
 * Runs the task on `size` ranks, each limited to one thread, and waits. Returns how many exchanges
 * they made. The test fails where MPI would hang or overrun: if the ranks meet in different
 * exchanges, or one returns while the others wait for it.
 */
int64_t run_ranks(int size, rank_task task, void *context);

#endif
