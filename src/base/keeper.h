/* A thread that watches how much of the spills is resident, and evicts them when that is too much.
 */
#ifndef TW_BASE_KEEPER_H
#define TW_BASE_KEEPER_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Starts as {0}. */
typedef struct tw_keeper {
    atomic_bool running;
    _Atomic int64_t allowance; /* bytes that may be resident */
    _Atomic int64_t due;       /* the time of the next look, in nanoseconds */
    int64_t floor;             /* resident bytes of files that are not spills */
    int statistics;            /* a descriptor */
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stopped;
} tw_keeper;

/* Returns 0 or an errno. Only one thread may start a keeper. */
int tw_keeper_start(tw_keeper *keeper);
void tw_keeper_stop(tw_keeper *keeper);

/*
 * Does the keeper's round if that is overdue, or waits for it to end. Many threads together bring
 * pages in faster than one can evict them, and may leave it no core.
 */
void tw_keeper_assist(tw_keeper *keeper);

#endif
