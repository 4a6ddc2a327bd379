#include "base/cluster.h"

#include <math.h>
#include <string.h>

/*
 * Each message starts with how many ranks have failed, and a tag that says what it is for. The tags
 * are all equal only if both their sum and the sum of their squares say so.
 */
enum { FAILURES, TAG, TAG_SQUARED, HEAD };
enum { TAG_LEAVE = -1, TAG_GATHER = -2 };

tw_cluster *tw_cluster_join(tw_cluster *cluster, const tw_communicator *link)
{
    if (link->size < 2)
        return NULL;
    *cluster = (tw_cluster){.link = *link, .rank = link->rank, .size = link->size};
    cluster->message = cluster->small_message;
    cluster->capacity = TW_COUNT(cluster->small_message) - HEAD;
    return cluster;
}

static bool is_well(const tw_cluster *cluster)
{
    return cluster->health == TW_CLUSTER_WELL;
}

static bool delivered(tw_cluster *cluster, bool done)
{
    if (!done)
        cluster->health = TW_CLUSTER_BROKEN;
    return done;
}

/* Sums the message over the ranks. False if any has failed, or is at another exchange. */
static bool send_message(tw_cluster *cluster, int64_t tag, bool failed)
{
    const tw_communicator *link = &cluster->link;
    double *message = cluster->message;

    tag %= 65521; /* keeps the sums exact */
    if (!is_well(cluster))
        return false;
    message[FAILURES] = failed;
    message[TAG] = (double)tag;
    message[TAG_SQUARED] = (double)(tag * tag);
    if (!delivered(cluster, link->allreduce(link->context, message, HEAD + cluster->capacity)))
        return false;
    if (message[FAILURES] > 0.0)
        cluster->health = TW_CLUSTER_TOLD;
    else if (message[TAG] != (double)(tag * cluster->size) ||
             message[TAG_SQUARED] != (double)(tag * tag * cluster->size))
        cluster->health = TW_CLUSTER_ASTRAY;
    return is_well(cluster);
}

static void add_array(tw_cluster *cluster, double *values, int64_t count, double *extra)
{
    const tw_communicator *link = &cluster->link;
    double *payload = cluster->message + HEAD;
    const bool fits = count < cluster->capacity;
    const size_t bytes = fits ? (size_t)count * sizeof(double) : 0;

    memset(payload, 0, (size_t)cluster->capacity * sizeof(double));
    payload[0] = extra ? *extra : 0.0;
    if (bytes > 0)
        memcpy(payload + 1, values, bytes);
    if (!send_message(cluster, count, false))
        return;
    if (extra)
        *extra = payload[0];
    if (bytes > 0)
        memcpy(values, payload + 1, bytes);
    if (!fits)
        delivered(cluster, link->allreduce(link->context, values, count));
}

void tw_cluster_add(tw_cluster *cluster, double *values, int64_t count, double *extra)
{
    if (cluster)
        add_array(cluster, values, count, extra);
}

tw_status tw_cluster_check(const tw_cluster *cluster, tw_error *err)
{
    if (!cluster || is_well(cluster))
        return TW_OK;
    if (cluster->health == TW_CLUSTER_ASTRAY)
        return TW_FAIL(err, TW_ERROR_USAGE,
                       "the ranks fell out of step; give each the same version of Thalweg, "
                       "options, number of threads and THALWEG_ISA");
    return TW_FAIL(err, TW_ERROR_IO, "rank %d lost touch with the other ranks", cluster->rank);
}

tw_status tw_cluster_expect(tw_cluster *cluster, int64_t count, tw_error *err)
{
    if (!cluster || count < cluster->capacity)
        return TW_OK;

    double *message = TW_NEW(&cluster->arena, double, HEAD + count + 1);
    TW_CHECK(tw_arena_check(&cluster->arena, err));
    if (send_message(cluster, count, false)) { /* every rank has the room */
        cluster->message = message;
        cluster->capacity = count + 1;
    }
    return tw_cluster_check(cluster, err);
}

static bool gather_evenly(tw_cluster *cluster, const void *own, int64_t size, void *all)
{
    const tw_communicator *link = &cluster->link;
    return send_message(cluster, TAG_GATHER - size, false) &&
           delivered(cluster, link->allgather(link->context, own, size, all));
}

tw_status tw_cluster_gather(tw_cluster *cluster, const void *own, int64_t size, tw_arena *arena,
                            tw_gathered *all, tw_error *err)
{
    const int ranks = cluster ? cluster->size : 1;
    int64_t longest = 0;

    *all = (tw_gathered){.starts = TW_NEW(arena, int64_t, ranks + 1), .ranks = ranks};
    TW_CHECK(tw_arena_check(arena, err));
    all->starts[1] = size;
    if (cluster && !gather_evenly(cluster, &size, sizeof size, all->starts + 1))
        return tw_cluster_check(cluster, err);
    for (int r = 1; r <= ranks; r++)
        longest = tw_max(longest, all->starts[r]);

    char *padded = TW_NEW(arena, char, longest);
    all->bytes = cluster ? tw_arena_alloc(arena, ranks, (size_t)longest) : padded;
    TW_CHECK(tw_arena_check(arena, err));
    if (size > 0)
        memcpy(padded, own, (size_t)size);
    if (cluster && longest > 0 && !gather_evenly(cluster, padded, longest, all->bytes))
        return tw_cluster_check(cluster, err);
    for (int r = 0; r < ranks; r++) {
        memmove(all->bytes + all->starts[r], all->bytes + r * longest, (size_t)all->starts[r + 1]);
        all->starts[r + 1] += all->starts[r];
    }
    all->size = all->starts[ranks];
    return TW_OK;
}

tw_status tw_cluster_or(tw_cluster *cluster, uint8_t *flags, int64_t count, tw_error *err)
{
    if (!cluster)
        return TW_OK;

    tw_arena arena = {0};
    tw_gathered all;
    const tw_status status = tw_cluster_gather(cluster, flags, count, &arena, &all, err);
    for (int64_t at = 0; status == TW_OK && at < all.size; at++)
        flags[at % count] |= (uint8_t)all.bytes[at];
    tw_arena_free(&arena);
    return status;
}

/* A sum in which each rank fills a slot of its own is a gather that needs no memory. */
static void collect(tw_cluster *cluster, double own, int first, double *slots, int count)
{
    for (int slot = 0; slot < count; slot++)
        slots[slot] = first + slot == cluster->rank ? own : 0.0;
    add_array(cluster, slots, count, NULL);
}

enum { SLOTS = 1024 };

double tw_cluster_max(tw_cluster *cluster, double value)
{
    double slots[SLOTS];
    double largest = value;

    for (int first = 0; cluster && first < cluster->size; first += SLOTS) {
        const int ranks = (int)tw_min(SLOTS, cluster->size - first);
        collect(cluster, value, first, slots, ranks);
        for (int slot = 0; slot < ranks; slot++)
            largest = fmax(largest, slots[slot]);
    }
    return largest;
}

int64_t tw_cluster_before(tw_cluster *cluster, int64_t count)
{
    double slots[SLOTS];
    int64_t before = 0;

    for (int first = 0; cluster && first < cluster->size; first += SLOTS) {
        const int ranks = (int)tw_min(SLOTS, cluster->size - first);
        collect(cluster, (double)count, first, slots, ranks);
        for (int slot = 0; slot < ranks && first + slot < cluster->rank; slot++)
            before += (int64_t)slots[slot];
    }
    return before;
}

bool tw_cluster_first(tw_cluster *cluster, bool has, void *bytes, size_t size)
{
    if (!cluster)
        return has;

    const bool first = tw_cluster_before(cluster, has) == 0 && has;
    unsigned char *own = bytes;
    double slots[SLOTS], senders = 0.0;
    for (size_t done = 0; done < size; done += SLOTS) {
        const int64_t count = tw_min(SLOTS, (int64_t)(size - done));
        for (int64_t i = 0; i < count; i++)
            slots[i] = first ? own[done + i] : 0;
        senders = first;
        add_array(cluster, slots, count, &senders);
        if (!is_well(cluster) || senders == 0.0)
            return false;
        for (int64_t i = 0; i < count; i++)
            own[done + i] = (unsigned char)slots[i];
    }
    return senders > 0.0;
}

typedef struct failure {
    tw_status status;
    tw_error err;
} failure;

tw_status tw_cluster_leave(tw_cluster *cluster, tw_status status, tw_error *err)
{
    if (!cluster)
        return status;

    const bool own_failure = status != TW_OK && is_well(cluster);
    failure found;
    memset(&found, 0, sizeof found); /* its padding travels too */
    found.status = status;
    if (own_failure && err) {
        found.err.system_code = err->system_code;
        memcpy(found.err.message, err->message, strlen(err->message));
        if (cluster->rank > 0 && (status == TW_ERROR_IO || status == TW_ERROR_MEMORY))
            tw_error_prefix(&found.err, "rank %d: ", cluster->rank); /* its machine is to blame */
    }
    send_message(cluster, TAG_LEAVE, own_failure);
    if (cluster->health == TW_CLUSTER_TOLD) { /* the first rank that failed by itself says why */
        cluster->health = TW_CLUSTER_WELL;
        tw_cluster_first(cluster, own_failure, &found, sizeof found);
    }
    tw_arena_free(&cluster->arena);

    if (!own_failure)
        TW_CHECK(tw_cluster_check(cluster, err));
    if (found.status != TW_OK && err)
        *err = found.err;
    return found.status;
}
