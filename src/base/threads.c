#include "base/threads.h"

#include <omp.h>
#include <pthread.h>

#include "base/budget.h"

/* Less than this takes about as long as waking a thread. */
static const double WORK_PER_THREAD = 5e4;

/* The OpenMP runtime hangs if a forked child starts threads. */
static bool forked;

static void enter_child(void)
{
    forked = true;
}

__attribute__((constructor)) static void watch_for_forks(void)
{
    pthread_atfork(NULL, NULL, enter_child);
}

int tw_threads_use(int64_t count)
{
    const int previous = omp_get_max_threads();
    if (forked || count > 0)
        omp_set_num_threads(forked ? 1 : (int)count);
    return previous;
}

int tw_threads_for(double work)
{
    if (work < 2.0 * WORK_PER_THREAD || forked || omp_in_parallel())
        return 1;
    const int allowed = omp_get_max_threads();
    return work < allowed * WORK_PER_THREAD ? (int)(work / WORK_PER_THREAD) : allowed;
}

void tw_parallel(int parts, tw_task task, void *context)
{
    if (parts == 1) {
        task(context, 0, 1);
        return;
    }
    tw_budget *budget = tw_budget_current();
#pragma omp parallel for schedule(static, 1) num_threads(parts) if (!forked)
    for (int part = 0; part < parts; part++) {
        tw_budget *own = tw_budget_adopt(budget);
        task(context, part, parts);
        tw_budget_adopt(own);
    }
}

tw_range tw_share(int64_t count, int64_t grain, int part, int parts)
{
    const int64_t grains = (count + grain - 1) / grain;
    return (tw_range){
        .begin = tw_min(grains * part / parts * grain, count),
        .end = tw_min(grains * (part + 1) / parts * grain, count),
    };
}
