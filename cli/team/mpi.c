/*
 * The ranks of an MPI job as a team. MPI's own error handler ends the job if an exchange fails, and
 * its launcher does if a rank dies, so no call here checks a result.
 */
#include <inttypes.h>
#include <limits.h>
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "../team.h"
#include "../terminal.h"

static int rank, size, neighbours, threads;

/* Since the stage began. The bytes are those that one rank receives. */
static struct {
    double start;
    int64_t exchanges, bytes;
} stage;
static char ended_stages[256];

static struct {
    exit_code outcome;
    tw_error complaint;
} first_failure;

static bool allreduce(void *context, double *values, int64_t count)
{
    stage.exchanges++;
    stage.bytes += count * (int64_t)sizeof *values;
    for (int64_t done = 0; done < count; done += INT_MAX)
        MPI_Allreduce(MPI_IN_PLACE, values + done,
                      count - done < INT_MAX ? (int)(count - done) : INT_MAX, MPI_DOUBLE, MPI_SUM,
                      MPI_COMM_WORLD);
    return true;
}

static bool allgather(void *context, const void *own, int64_t bytes, void *all)
{
    if (bytes > INT_MAX) { /* on every rank alike */
        complain("a rank has over 2 GB of levels to tell the others, which MPI cannot send");
        return false;
    }
    stage.exchanges++;
    stage.bytes += bytes * size;
    MPI_Allgather(own, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, MPI_COMM_WORLD);
    return true;
}

/* A launcher may bind ranks to cores, to sockets or not at all, so each core counts its users. */
static void share_machine(void)
{
    MPI_Comm machine;
    cpu_set_t allowed;
    int users[CPU_SETSIZE];
    double cores = 0.0;

    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        CPU_ZERO(&allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        users[cpu] = CPU_ISSET(cpu, &allowed);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &neighbours);
    neighbours--;
    MPI_Allreduce(MPI_IN_PLACE, users, CPU_SETSIZE, MPI_INT, MPI_SUM, machine);
    MPI_Comm_free(&machine);

    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        cores += CPU_ISSET(cpu, &allowed) ? 1.0 / users[cpu] : 0.0;
    threads = cores < 1.0 ? 1 : (int)(cores + 1e-6); /* three thirds are a core */
}

void join_team(int *argc, char ***argv)
{
    int provided = 0;

    MPI_Init_thread(argc, argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    share_machine();
    if (rank > 0)
        be_silent();
    stage.start = MPI_Wtime();
}

bool leads_team(void)
{
    return rank == 0;
}

int team_size(void)
{
    return size;
}

exit_code equip_for_team(const invocation *call)
{
    const tw_communicator link = {rank, size, allreduce, allgather, .neighbours = neighbours};
    tw_error err;

    tw_options_set_communicator(call->options, &link);
    if (given(call, "threads") || getenv("OMP_NUM_THREADS"))
        return EXIT_DONE;
    return report_failure(tw_options_set_number(call->options, "threads", threads, &err), &err);
}

/* The leader may write for a long time, and meanwhile a blocking call would keep the cores busy. */
static int least_at_leisure(int own)
{
    const struct timespec pause = {.tv_nsec = 200000};
    MPI_Request request;

    MPI_Iallreduce(MPI_IN_PLACE, &own, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD, &request);
    for (int done = 0; MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE), !done;)
        nanosleep(&pause, NULL);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return own;
}

/* A rank that leaves early answers the others' next meeting, and after a failure there is none. */
static int meet(exit_code own)
{
    const int failed = least_at_leisure(own == EXIT_DONE ? size : rank);

    if (failed < size) {
        first_failure.outcome = own;
        snprintf(first_failure.complaint.message, sizeof first_failure.complaint.message,
                 "rank %d: %s", rank, last_complaint());
        MPI_Bcast(&first_failure, sizeof first_failure, MPI_BYTE, failed, MPI_COMM_WORLD);
    }
    return failed;
}

tw_status meet_team(tw_error *err)
{
    if (first_failure.outcome == EXIT_DONE && meet(EXIT_DONE) == size)
        return TW_OK;
    *err = first_failure.complaint;
    return TW_ERROR_IO;
}

void end_team_stage(const char *name)
{
    const double now = MPI_Wtime();
    const size_t used = strlen(ended_stages);

    snprintf(ended_stages + used, sizeof ended_stages - used,
             "%s %s took %.3f s and %" PRId64 " exchanges of %" PRId64 " bytes in all",
             used ? ";" : "", name, now - stage.start, stage.exchanges, stage.bytes);
    stage.start = now;
    stage.exchanges = stage.bytes = 0;
}

exit_code leave_team(exit_code own)
{
    char costs[sizeof ended_stages + 32];

    snprintf(costs, sizeof costs, "on %d rank%s,%s", size, size > 1 ? "s" : "", ended_stages);
    if (ended_stages[0] && own != EXIT_BAD_DATA && own != EXIT_BAD_USAGE)
        print_note(NULL, &(tw_note){.code = "ranks", .message = costs});
    if (first_failure.outcome == EXIT_DONE && meet(own) < size && own == EXIT_DONE)
        complain("%s", first_failure.complaint.message);
    MPI_Finalize();
    return first_failure.outcome;
}
