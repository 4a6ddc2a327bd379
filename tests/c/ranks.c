#include "ranks.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/threads.h"
#include "check.h"

typedef struct request {
    enum { SUM, GATHER, FAREWELL } kind;
    int64_t count;
    const void *own;
    void *all;
} request;

typedef struct meeting {
    int size;
    rank_task task;
    void *context;
    pthread_barrier_t barrier;
    request requests[MOST_RANKS];
    int64_t exchanges;
    bool broken;
} meeting;

typedef struct member {
    meeting *place;
    int rank;
} member;

static void add_up(const meeting *place)
{
    for (int64_t i = 0; i < place->requests[0].count; i++) {
        double sum = 0.0;
        for (int r = 0; r < place->size; r++)
            sum += ((const double *)place->requests[r].all)[i];
        for (int r = 0; r < place->size; r++)
            ((double *)place->requests[r].all)[i] = sum;
    }
}

static void hand_round(const meeting *place)
{
    const size_t size = (size_t)place->requests[0].count;
    for (int to = 0; to < place->size; to++)
        for (int from = 0; from < place->size && size > 0; from++)
            memcpy((char *)place->requests[to].all + from * size, place->requests[from].own, size);
}

static void serve(meeting *place)
{
    const request *first = &place->requests[0];
    for (int r = 1; r < place->size; r++)
        place->broken |=
            place->requests[r].kind != first->kind || place->requests[r].count != first->count;
    if (place->broken || first->kind == FAREWELL)
        return;
    place->exchanges++;
    (first->kind == SUM ? add_up : hand_round)(place);
}

static bool meet(const member *self, request wish)
{
    meeting *place = self->place;
    if (place->broken)
        return false;
    place->requests[self->rank] = wish;
    pthread_barrier_wait(&place->barrier);
    if (self->rank == 0)
        serve(place);
    pthread_barrier_wait(&place->barrier);
    return !place->broken;
}

static bool allreduce(void *context, double *values, int64_t count)
{
    return meet(context, (request){.kind = SUM, .count = count, .all = values});
}

static bool allgather(void *context, const void *own, int64_t size, void *all)
{
    return meet(context, (request){GATHER, size, own, all});
}

static void *run_member(void *context)
{
    const member *self = context;
    const meeting *place = self->place;

    tw_threads_use(1);
    place->task(place->context, &(tw_communicator){self->rank, place->size, allreduce, allgather,
                                                   .context = context});
    meet(self, (request){.kind = FAREWELL});
    return NULL;
}

int64_t run_ranks(int size, rank_task task, void *context)
{
    meeting place = {.size = size, .task = task, .context = context};
    member members[MOST_RANKS];
    pthread_t threads[MOST_RANKS];

    assert_in_range(size, 1, MOST_RANKS);
    assert_int_equal(pthread_barrier_init(&place.barrier, NULL, (unsigned)size), 0);
    for (int r = 0; r < size; r++) {
        members[r] = (member){&place, r};
        if (pthread_create(&threads[r], NULL, run_member, &members[r]) != 0)
            abort(); /* those that have started would wait for ever */
    }
    for (int r = 0; r < size; r++)
        pthread_join(threads[r], NULL);
    pthread_barrier_destroy(&place.barrier);
    if (place.broken)
        fail_msg("%d ranks fell out of step after %d exchanges", size, (int)place.exchanges);
    return place.exchanges;
}
