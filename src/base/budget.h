/*
 * The threads and the memory that a public call may use. The memory is weighed against the large
 * blocks that the library holds in the whole process. What does not fit becomes a spill, of which
 * only a share stays resident, so code that walks its arrays in order need not know.
 */
#ifndef TW_BASE_BUDGET_H
#define TW_BASE_BUDGET_H

#include "base/keeper.h"
#include "base/options.h"
#include "base/spill.h"

typedef struct tw_budget {
    int64_t bytes; /* negative for the default */
    int callers_threads;
    struct tw_budget *outer;
    atomic_int failure; /* the errno of a spill */
    atomic_bool kept;   /* the keeper has been started */
    tw_keeper keeper;
} tw_budget;

/*
 * Each public entry point that does real work runs between these two. A spill's failure travels as
 * a failed allocation, to which leaving gives its true cause.
 */
void tw_budget_enter(tw_budget *budget, const tw_options *options);
tw_status tw_budget_leave(tw_budget *budget, tw_status status, tw_error *err);

/* The calling thread's budget, or NULL, and how a parallel task takes it on. Returns the last. */
tw_budget *tw_budget_current(void);
tw_budget *tw_budget_adopt(tw_budget *budget);

/* --memory, or its default. */
int64_t tw_budget_bytes(void);

/* How much one job may visit at random, or copy, on top of what is held. */
int64_t tw_budget_workspace(void);

/* What is left for further blocks that must stay in memory. */
int64_t tw_budget_room(void);

/*
 * Counts a block as held, unless it should be a spill. `bulk` is data with a value for each row,
 * which gives way to matrices and tables that are visited at random.
 */
bool tw_budget_take(size_t size, bool bulk);
void tw_budget_give_back(size_t size);

/* A spill that is watched, and `reserved` or not. NULL on failure. */
tw_spill *tw_budget_spill(size_t size, bool reserved);

/* Whether a spill's function returned 0. Any other code is kept for the message. */
bool tw_budget_check(int failure);

/*
 * For loops that bring in spilled rows faster than the keeper is sure to wake: those that all
 * threads run, and those that skip. Call it once for each tile, or for each row that is picked.
 */
void tw_budget_pace(void);

/* The same, if a row is cheap and lies in few places. */
static inline void tw_budget_pace_at(int64_t row)
{
    if (row % 32 == 0)
        tw_budget_pace();
}

#endif
