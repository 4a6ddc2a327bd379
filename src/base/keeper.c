#include "base/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/spill.h"

enum { SECOND = 1000000000, SHORTEST_WAIT = SECOND / 10000, LONGEST_WAIT = SECOND / 100 };

/* More than a few cores can map, so that little is added between two looks. */
enum { BYTES_IN_NANOSECOND = 200 };

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

/* The third number of statm counts the resident pages that belong to files. */
static int64_t resident_file_bytes(const tw_keeper *keeper)
{
    char text[128] = "", *rest = text;
    int64_t pages = 0;

    if (pread(keeper->statistics, text, sizeof text - 1, 0) > 0)
        for (int field = 0; field < 3; field++)
            pages = strtoll(rest, &rest, 10);
    return pages * sysconf(_SC_PAGESIZE);
}

/* The lock is held. */
static void look(tw_keeper *keeper)
{
    if (now() < keeper->due)
        return;
    const int64_t resident = resident_file_bytes(keeper);
    keeper->floor = tw_min(keeper->floor, resident);
    if (resident - keeper->floor > keeper->allowance)
        tw_spills_evict();
    keeper->due = now() + tw_min(tw_max(keeper->allowance / BYTES_IN_NANOSECOND, SHORTEST_WAIT),
                                 LONGEST_WAIT);
}

/* From Linux 6.12 a thread that wakes waits for a busy core, unless its own time slice is shorter.
 */
static void ask_for_short_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } request = {sizeof request, .nice = getpriority(PRIO_PROCESS, 0), .runtime = SHORTEST_WAIT};
    syscall(SYS_sched_setattr, 0, &request, 0);
}

static void *keep(void *context)
{
    tw_keeper *keeper = context;

    ask_for_short_slices();
    pthread_mutex_lock(&keeper->lock);
    while (keeper->running) {
        look(keeper);
        const int64_t due = keeper->due;
        pthread_cond_timedwait(&keeper->stopped, &keeper->lock,
                               &(struct timespec){due / SECOND, due % SECOND});
    }
    pthread_mutex_unlock(&keeper->lock);
    return NULL;
}

/* The program's signals are none of this thread's business. */
static int start_thread(tw_keeper *keeper)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int failure = pthread_create(&keeper->thread, NULL, keep, keeper);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return failure;
}

int tw_keeper_start(tw_keeper *keeper)
{
    keeper->statistics = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (keeper->statistics < 0)
        return errno;
    tw_spills_evict();
    keeper->floor = resident_file_bytes(keeper);

    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&keeper->stopped, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&keeper->lock, NULL);

    keeper->running = true;
    const int failure = start_thread(keeper);
    if (failure) {
        keeper->running = false;
        close(keeper->statistics);
    }
    return failure;
}

void tw_keeper_stop(tw_keeper *keeper)
{
    if (!keeper->running)
        return;
    pthread_mutex_lock(&keeper->lock);
    keeper->running = false;
    pthread_cond_signal(&keeper->stopped);
    pthread_mutex_unlock(&keeper->lock);
    pthread_join(keeper->thread, NULL);

    pthread_cond_destroy(&keeper->stopped);
    pthread_mutex_destroy(&keeper->lock);
    close(keeper->statistics);
    tw_spills_evict();
}

void tw_keeper_assist(tw_keeper *keeper)
{
    if (!keeper->running || now() < keeper->due)
        return;
    pthread_mutex_lock(&keeper->lock);
    look(keeper);
    pthread_mutex_unlock(&keeper->lock);
}
