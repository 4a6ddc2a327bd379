/*
 * Columns that grow by rows. They share one block of memory, so that even short ones get huge
 * pages. Past the budget they lie in a spill, and the block holds the rows on their way there.
 */
#ifndef TW_READ_STORE_H
#define TW_READ_STORE_H

#include "base/memory.h"

typedef struct tw_store_column {
    int64_t item_size; /* may be 0, and may shrink while all the column's bytes are alike */
    char *bytes;       /* from the store's row `first` on */
    size_t offset;     /* in the spill */
} tw_store_column;

/* Starts as {0}, but for the first two or three fields. */
typedef struct tw_store {
    tw_store_column *columns;
    int64_t count;
    tw_buffer *lent; /* a block to reuse, for a store that is extended once; or NULL */

    int64_t rows;
    int64_t first, room; /* the rows that the block can hold */
    tw_arena block;
    struct tw_spill *spill;
    int64_t capacity; /* of the spill, in rows */
} tw_store;

/*
 * Makes the rows from `store->rows` up to `rows` ready to be written, and earlier ones out of
 * reach. `share` is the part of all rows that will then be in: a guess, or NaN if there is none.
 */
tw_status tw_store_extend(tw_store *store, int64_t rows, double share, tw_error *err);

static inline void *tw_store_at(const tw_store *store, int64_t column, int64_t row)
{
    const tw_store_column *own = &store->columns[column];
    return own->bytes + (row - store->first) * own->item_size;
}

/* Brings all rows within reach, and hands their memory to `arena`. */
tw_status tw_store_finish(tw_store *store, tw_arena *arena, tw_error *err);
void tw_store_free(tw_store *store);

#endif
