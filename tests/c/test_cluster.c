/* Sums and gathers over ranks, and what happens when one of them fails. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/cluster.h"
#include "check.h"
#include "ranks.h"

enum { LONGEST = 200, STEPS = 5 };

typedef struct outcome {
    tw_status status;
    tw_error err;
    double sums[LONGEST], extra, largest;
    int64_t before;
    char gathered[LONGEST];
    int64_t starts[MOST_RANKS + 1];
} outcome;

typedef struct trial {
    int64_t count;
    bool expected;
    unsigned failing; /* a bit for each rank */
    int failing_step;
    outcome of[MOST_RANKS];
} trial;

/* Rank r gives r letters, so the first has none. */
static tw_status gather_letters(tw_cluster *cluster, outcome *own)
{
    tw_arena arena = {0};
    tw_gathered all;
    char letters[MOST_RANKS];

    memset(letters, 'a' + cluster->rank, sizeof letters);
    const tw_status status =
        tw_cluster_gather(cluster, letters, cluster->rank, &arena, &all, &own->err);
    if (status == TW_OK) {
        memcpy(own->gathered, all.bytes, (size_t)all.starts[all.ranks]);
        memcpy(own->starts, all.starts, (size_t)(all.ranks + 1) * sizeof *all.starts);
    }
    tw_arena_free(&arena);
    return status;
}

static tw_status take_step(const trial *plan, int step, tw_cluster *cluster, outcome *own)
{
    const int rank = cluster->rank;
    if (step == plan->failing_step && plan->failing >> rank & 1)
        return TW_FAIL_IO(&own->err, ENOSPC, "disk %d is füll", rank);

    if (step == 0 && plan->expected)
        return tw_cluster_expect(cluster, plan->count, &own->err);
    if (step == 1) {
        for (int64_t i = 0; i < plan->count; i++)
            own->sums[i] = (double)(i * rank);
        own->extra = 0.5;
        tw_cluster_add(cluster, own->sums, plan->count, &own->extra);
    }
    if (step == 2)
        return gather_letters(cluster, own);
    if (step == 3) {
        own->largest = tw_cluster_max(cluster, rank == 0 ? NAN : -(double)rank);
        own->before = tw_cluster_before(cluster, 10);
    }
    return TW_OK;
}

static void take_steps(void *context, const tw_communicator *link)
{
    trial *plan = context;
    outcome *own = &plan->of[link->rank];
    tw_cluster storage, *cluster = tw_cluster_join(&storage, link);
    tw_status status = TW_OK;

    for (int step = 0; step < STEPS && status == TW_OK; step++)
        status = take_step(plan, step, cluster, own);
    own->status = tw_cluster_leave(cluster, status, &own->err);
}

static void check_outcome(const outcome *own, int64_t count, int64_t rank, int64_t ranks)
{
    const int64_t rank_sum = ranks * (ranks - 1) / 2;

    assert_int_equal(own->status, TW_OK);
    for (int64_t i = 0; i < count; i++)
        assert_true(own->sums[i] == (double)(i * rank_sum));
    assert_true(own->extra == 0.5 * (double)ranks && own->largest == -1.0);
    assert_int_equal(own->before, 10 * rank);
    assert_int_equal(strlen(own->gathered), rank_sum);
    assert_memory_equal(own->gathered, "bccdddeeeefffffgggggg", (size_t)rank_sum);
    for (int64_t r = 0; r <= ranks; r++)
        assert_int_equal(own->starts[r], r * (r - 1) / 2);
}

static void every_rank_gets_the_sums_and_the_gathered_bytes(void **state)
{
    static const int64_t COUNTS[] = {0, 1, 60, 61, 62, 63, LONGEST}; /* around one small message */

    for (int ranks = 2; ranks <= 7; ranks += 5) {
        for (int i = 0; i < 2 * TW_COUNT(COUNTS); i++) {
            trial plan = {.count = COUNTS[i / 2], .expected = i % 2};
            run_ranks(ranks, take_steps, &plan);
            for (int rank = 0; rank < ranks; rank++)
                check_outcome(&plan.of[rank], plan.count, rank, ranks);
        }
    }
}

static void add_ten_times(void *context, const tw_communicator *link)
{
    tw_cluster storage, *cluster = tw_cluster_join(&storage, link);
    double values[LONGEST] = {0};

    const tw_status status = tw_cluster_expect(cluster, LONGEST, NULL);
    for (int i = 0; i < 10; i++)
        tw_cluster_add(cluster, values, LONGEST, NULL);
    tw_cluster_leave(cluster, status, NULL);
}

static void an_expected_sum_is_one_exchange(void **state)
{
    assert_int_equal(run_ranks(3, add_ten_times, NULL), 1 + 10 + 1);
    assert_int_equal(run_ranks(1, add_ten_times, NULL), 0);
}

static void all_ranks_return_the_error_of_the_first_that_failed(void **state)
{
    for (unsigned failing = 1; failing < 8; failing++) {
        tw_error want;
        const int first = __builtin_ctz(failing);
        tw_error_set(&want, ENOSPC, "disk %d is füll", first);
        if (first > 0)
            tw_error_prefix(&want, "rank %d: ", first);
        for (int i = 0; i < 2 * STEPS; i++) {
            trial plan = {LONGEST, .expected = i % 2, .failing = failing, .failing_step = i / 2};
            run_ranks(3, take_steps, &plan);
            for (int rank = 0; rank < 3; rank++) {
                assert_int_equal(plan.of[rank].status, TW_ERROR_IO);
                assert_int_equal(plan.of[rank].err.system_code, ENOSPC);
                assert_string_equal(plan.of[rank].err.message, want.message);
            }
        }
    }
}

static void add_different_counts(void *context, const tw_communicator *link)
{
    outcome *own = (outcome *)context + link->rank;
    tw_cluster storage, *cluster = tw_cluster_join(&storage, link);

    tw_cluster_add(cluster, own->sums, LONGEST - link->rank, NULL);
    own->status = tw_cluster_leave(cluster, TW_OK, &own->err);
}

static void ranks_that_fall_out_of_step_all_fail(void **state)
{
    for (int ranks = 2; ranks <= 3; ranks++) { /* the second of three has the average count */
        outcome of[MOST_RANKS] = {0};
        run_ranks(ranks, add_different_counts, of);
        for (int rank = 0; rank < ranks; rank++) {
            err = of[rank].err;
            assert_fails(of[rank].status, TW_ERROR_USAGE, "out of step");
        }
    }
}

static bool refuse_sum(void *context, double *values, int64_t count)
{
    ++*(int *)context;
    return false;
}

static void a_broken_link_is_an_error_and_is_not_tried_again(void **state)
{
    int calls = 0;
    const tw_communicator link = {.rank = 1, .size = 2, .allreduce = refuse_sum, .context = &calls};
    tw_cluster storage, *cluster = tw_cluster_join(&storage, &link);

    tw_cluster_sum(cluster, 1.0);
    tw_cluster_sum(cluster, 1.0);
    assert_fails(tw_cluster_leave(cluster, TW_OK, &err), TW_ERROR_IO, "rank 1 lost touch");
    assert_int_equal(calls, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_rank_gets_the_sums_and_the_gathered_bytes),
        cmocka_unit_test(an_expected_sum_is_one_exchange),
        cmocka_unit_test(all_ranks_return_the_error_of_the_first_that_failed),
        cmocka_unit_test(ranks_that_fall_out_of_step_all_fail),
        cmocka_unit_test(a_broken_link_is_an_error_and_is_not_tried_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
