#include "read/store.h"

#include <math.h>
#include <string.h>

#include "base/budget.h"

/* Every column starts on a cache line. */
enum { ROW_GRAIN = 16 };

enum { LARGEST_STAGE = 1 << 25 };

/* Room that is never used costs next to nothing, and on the disk nothing. Too little costs a copy.
 */
static int64_t forecast(int64_t rows, double share, bool on_disk)
{
    double factor = (on_disk ? 2.0 : 1.25) / share;
    if (isnan(share))
        factor = on_disk ? 64.0 : 3.0;
    return share >= 1.0 ? rows : (int64_t)((double)rows * factor);
}

/* An odd number of grains keeps the columns from competing for the same sets of a cache. */
static int64_t rounded(int64_t rows)
{
    return tw_round_up(rows, ROW_GRAIN) | ROW_GRAIN;
}

static int64_t row_size(const tw_store *store)
{
    int64_t size = 0;
    for (int64_t j = 0; j < store->count; j++)
        size += store->columns[j].item_size;
    return size;
}

/* Moves the rows in the block to `bytes`, which belong to `block` unless they are lent. */
static void move_to_block(tw_store *store, tw_arena block, char *bytes, int64_t room)
{
    for (tw_store_column *each = store->columns; each < store->columns + store->count; each++) {
        if (store->rows > store->first)
            memcpy(bytes, each->bytes, (size_t)((store->rows - store->first) * each->item_size));
        each->bytes = bytes;
        bytes += room * each->item_size;
    }
    tw_arena_free(&store->block);
    store->block = block;
    store->room = room;
}

/* Leaves the store as it is if the budget has no room. */
static tw_status grow_in_memory(tw_store *store, int64_t room, tw_error *err)
{
    tw_arena block = {.bulk = true};
    const size_t size = (size_t)row_size(store);
    char *bytes = store->lent ? tw_buffer_reserve(store->lent, (size_t)room * size)
                              : tw_arena_alloc_resident(&block, room, size);
    if (bytes)
        move_to_block(store, block, bytes, room);
    return store->lent ? tw_buffer_check(store->lent, err) : tw_arena_check(&block, err);
}

static tw_status grow_on_disk(tw_store *store, int64_t capacity, tw_error *err)
{
    tw_spill *spill = tw_budget_spill((size_t)(capacity * row_size(store)), false);
    bool copied = spill != NULL;
    size_t offset = 0;

    for (int64_t j = 0; copied && j < store->count; j++) {
        tw_store_column *column = &store->columns[j];
        if (store->spill)
            copied =
                tw_budget_check(tw_spill_write(spill, offset, store->spill->bytes + column->offset,
                                               (size_t)(store->first * column->item_size)));
        column->offset = offset;
        offset += (size_t)(capacity * column->item_size);
    }
    tw_spill_free(store->spill);
    store->spill = spill;
    store->capacity = capacity;
    return copied ? TW_OK : TW_FAIL_MEMORY(err);
}

static tw_status flush(tw_store *store, tw_error *err)
{
    for (tw_store_column *each = store->columns; each < store->columns + store->count; each++)
        if (!tw_budget_check(tw_spill_write(
                store->spill, each->offset + (size_t)(store->first * each->item_size), each->bytes,
                (size_t)((store->rows - store->first) * each->item_size))))
            return TW_FAIL_MEMORY(err);
    store->first = store->rows;
    return TW_OK;
}

/* Replaces the block, which is empty, with one that gathers enough rows for long writes. */
static tw_status make_stage(tw_store *store, int64_t least_rows, tw_error *err)
{
    const int64_t size = tw_max(row_size(store), 1);
    const int64_t room =
        rounded(tw_max(least_rows, tw_min(tw_budget_workspace(), LARGEST_STAGE) / size));
    tw_arena block = {0};

    tw_arena_free(&store->block);
    char *bytes = tw_arena_alloc(&block, room, (size_t)size);
    if (bytes)
        move_to_block(store, block, bytes, room);
    return tw_arena_check(&block, err);
}

tw_status tw_store_extend(tw_store *store, int64_t rows, double share, tw_error *err)
{
    const bool was_in_memory = !store->spill;
    if (was_in_memory && (rows > store->room || store->room == 0))
        TW_CHECK(grow_in_memory(store, rounded(forecast(rows, share, false)), err));

    const bool full = rows > store->first + store->room || store->room == 0;
    if ((full || store->spill) && rounded(rows) > store->capacity)
        TW_CHECK(grow_on_disk(store, rounded(forecast(rows, share, true)), err));
    if (full)
        TW_CHECK(flush(store, err));
    if (full && (was_in_memory || rows - store->first > store->room))
        TW_CHECK(make_stage(store, rows - store->first, err));
    store->rows = rows;
    return TW_OK;
}

tw_status tw_store_finish(tw_store *store, tw_arena *arena, tw_error *err)
{
    if (!store->spill) {
        tw_arena_adopt(arena, &store->block);
        return TW_OK;
    }

    TW_CHECK(flush(store, err));
    tw_arena_free(&store->block);
    char *bytes = tw_arena_adopt_spill(arena, store->spill);
    store->spill = NULL;
    store->first = 0;
    for (int64_t j = 0; bytes && j < store->count; j++)
        store->columns[j].bytes = bytes + store->columns[j].offset;
    return tw_arena_check(arena, err);
}

void tw_store_free(tw_store *store)
{
    tw_arena_free(&store->block);
    tw_spill_free(store->spill);
    store->spill = NULL;
}
