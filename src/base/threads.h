/* All threading goes through here. Work is split into numbered parts, so results repeat. */
#ifndef TW_BASE_THREADS_H
#define TW_BASE_THREADS_H

#include <stdint.h>

typedef struct tw_range {
    int64_t begin, end;
} tw_range;

/*
 * Sets how many threads the calling thread's work may use, BLAS included; 0 keeps the default.
 * Returns the count before, which is to be restored.
 */
int tw_threads_use(int64_t count);

/* How many parts suit `work` multiply-adds: 1 for small work and inside another parallel task. */
int tw_threads_for(double work);

/* Runs task(context, part, parts) for each part, and waits. Part 0 is on the calling thread. */
typedef void (*tw_task)(void *context, int part, int parts);
void tw_parallel(int parts, tw_task task, void *context);

/* One part's share of [0, count), cut at multiples of `grain`. */
tw_range tw_share(int64_t count, int64_t grain, int part, int parts);

#endif
