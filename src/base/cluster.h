/*
 * The ranks that hold the other rows, for the length of one public call. NULL is one process alone,
 * for which nothing here has any effect.
 *
 * A failure sticks, as in an arena. A rank that fails goes straight to tw_cluster_leave, which
 * answers the exchange that the others are waiting in. From then on their exchanges do nothing,
 * their next tw_progress stops them, and their tw_cluster_leave returns the first rank's error.
 */
#ifndef TW_BASE_CLUSTER_H
#define TW_BASE_CLUSTER_H

#include <thalweg/cluster.h>

#include "base/memory.h"

typedef struct tw_cluster {
    tw_communicator link;
    int rank, size;

    /* A rank that fails cannot know what the others will send, so messages have an agreed size. */
    double *message;
    int64_t capacity;

    enum { TW_CLUSTER_WELL, TW_CLUSTER_TOLD, TW_CLUSTER_ASTRAY, TW_CLUSTER_BROKEN } health;
    double small_message[64];
    tw_arena arena;
} tw_cluster;

/* Sets `cluster` up and returns it, or returns NULL if `link` joins no other rank. */
tw_cluster *tw_cluster_join(tw_cluster *cluster, const tw_communicator *link);

/* Ends a call. Returns the status of the first rank that failed, with its message in `err`. */
tw_status tw_cluster_leave(tw_cluster *cluster, tw_status status, tw_error *err);

/* Fails if any rank is known to have failed. */
tw_status tw_cluster_check(const tw_cluster *cluster, tw_error *err);

/* Lets each later sum of up to `count` values go in one message. */
tw_status tw_cluster_expect(tw_cluster *cluster, int64_t count, tw_error *err);

/* Replaces `values`, and `extra` unless it is NULL, with their sums over all ranks. */
void tw_cluster_add(tw_cluster *cluster, double *values, int64_t count, double *extra);

static inline double tw_cluster_sum(tw_cluster *cluster, double value)
{
    if (cluster)
        tw_cluster_add(cluster, &value, 1, NULL);
    return value;
}

static inline int64_t tw_cluster_count(tw_cluster *cluster, int64_t count)
{
    return cluster ? (int64_t)tw_cluster_sum(cluster, (double)count) : count;
}

static inline bool tw_cluster_any(tw_cluster *cluster, bool holds)
{
    return tw_cluster_count(cluster, holds) > 0;
}

/* The largest of the ranks' values that are not NaN. */
double tw_cluster_max(tw_cluster *cluster, double value);

static inline double tw_cluster_min(tw_cluster *cluster, double value)
{
    return -tw_cluster_max(cluster, -value);
}

/* Replaces `flags` with their bitwise or over all ranks. */
tw_status tw_cluster_or(tw_cluster *cluster, uint8_t *flags, int64_t count, tw_error *err);

/* The sum of `count` over the ranks before this one. */
int64_t tw_cluster_before(tw_cluster *cluster, int64_t count);

/* Replaces `bytes` with those of the first rank that `has` them. False if none does. */
bool tw_cluster_first(tw_cluster *cluster, bool has, void *bytes, size_t size);

/* Every rank's bytes, one after the other: rank r's are from starts[r] up to starts[r + 1]. */
typedef struct tw_gathered {
    char *bytes;
    int64_t *starts;
    int ranks;
    int64_t size;
} tw_gathered;

tw_status tw_cluster_gather(tw_cluster *cluster, const void *own, int64_t size, tw_arena *arena,
                            tw_gathered *all, tw_error *err);

#endif
