#include "base/budget.h"

#include <errno.h>
#include <inttypes.h>

#include "base/ceiling.h"
#include "base/threads.h"

static _Thread_local tw_budget *current;
static _Atomic int64_t held;

tw_budget *tw_budget_current(void)
{
    return current;
}

tw_budget *tw_budget_adopt(tw_budget *budget)
{
    tw_budget *last = current;
    current = budget;
    return last;
}

static int64_t default_bytes(int neighbours)
{
    return tw_memory_ceiling() / 4 * 3 / (1 + neighbours);
}

int64_t tw_budget_bytes(void)
{
    return current && current->bytes > 0 ? current->bytes : default_bytes(0);
}

int64_t tw_budget_workspace(void)
{
    return tw_budget_bytes() / 8;
}

int64_t tw_budget_room(void)
{
    return tw_budget_bytes() / 4 * 3 - held;
}

/* Half of what is free is left for small blocks, and for what comes in before the keeper looks. */
static void share_out(void)
{
    if (current)
        current->keeper.allowance = tw_max((tw_budget_bytes() - held) / 2, tw_budget_workspace());
}

bool tw_budget_check(int failure)
{
    if (failure && current)
        current->failure = failure;
    return !failure;
}

static bool keep(void)
{
    share_out();
    return atomic_exchange(&current->kept, true) ||
           tw_budget_check(tw_keeper_start(&current->keeper));
}

void tw_budget_enter(tw_budget *budget, const tw_options *options)
{
    const int neighbours = options->communicator.neighbours;

    *budget = (tw_budget){
        .bytes =
            options->memory > 0 || neighbours < 1 ? options->memory : default_bytes(neighbours),
        .callers_threads = tw_threads_use(options->threads),
        .outer = tw_budget_adopt(budget),
    };
    if (tw_spills_exist())
        keep();
}

tw_status tw_budget_leave(tw_budget *budget, tw_status status, tw_error *err)
{
    const int failure = budget->failure;
    if (status == TW_ERROR_MEMORY && failure && failure != ENOMEM)
        status = TW_FAIL_IO(err, failure,
                            "the data needs more than the %" PRId64
                            " MB that --memory allows, and cannot be spilled to %s (TMPDIR "
                            "chooses the directory)",
                            tw_budget_bytes() >> 20, tw_spill_directory());
    tw_keeper_stop(&budget->keeper);
    tw_threads_use(budget->callers_threads);
    current = budget->outer;
    return status;
}

/* A block must leave as much again free, so that smaller, busier ones still find room. */
static int64_t most_held(int64_t size, bool bulk)
{
    if (!current)
        return INT64_MAX;
    if (bulk)
        return current->kept ? tw_budget_workspace() : tw_budget_bytes() / 2;
    return tw_budget_bytes() / 4 * 3 - size;
}

bool tw_budget_take(size_t size, bool bulk)
{
    const int64_t bytes = (int64_t)size, most = most_held(bytes, bulk);
    int64_t before = held;
    do
        if (bytes > most - before)
            return false;
    while (!atomic_compare_exchange_weak(&held, &before, before + bytes));
    share_out();
    return true;
}

void tw_budget_give_back(size_t size)
{
    held -= (int64_t)size;
    share_out();
}

tw_spill *tw_budget_spill(size_t size, bool reserved)
{
    tw_spill *spill = NULL;
    if (current && keep() && tw_budget_check(tw_spill_new(size, &spill)) &&
        (!reserved || tw_budget_check(tw_spill_reserve(spill))))
        return spill;
    tw_spill_free(spill);
    return NULL;
}

void tw_budget_pace(void)
{
    if (current)
        tw_keeper_assist(&current->keeper);
}
