/*
 * Takes the place of malloc and its kin for the whole process, libraries included, and of the
 * library's own mmap. It can make one allocation fail, and knows which blocks are still held.
 */
#ifndef TESTS_FAULTS_ALLOCATOR_H
#define TESTS_FAULTS_ALLOCATOR_H

#include <stdbool.h>
#include <stdint.h>

enum { MOST_ALLOCATIONS = 1 << 16, MOST_HELD = 1 << 16 };

/* What a run did. It is shared with the parent of the process that makes the run. */
typedef struct ledger {
    int count;
    uint64_t routes[MOST_ALLOCATIONS]; /* a hash of each allocation's callers, if none is to fail */

    int held_count;
    struct {
        const void *block, *caller;
    } held[MOST_HELD];

    int depth;
    void *failed_callers[8];
} ledger;

/* Starts to record. Allocation number `doomed`, counting from 0, will fail; -1 for none. */
void allocator_watch(ledger *shared, int doomed);
void allocator_rest(void);

/* The code that last allocated, while nothing was recorded, will never be made to fail. */
void allocator_spare_latest(void);

#endif
