/* Fits across ranks under the sanitizers: with an empty rank, and cut short along the way. */
#include <math.h>
#include <string.h>
#include <thalweg/thalweg.h>

#include "base/memory.h"
#include "base/random.h"
#include "check.h"
#include "ranks.h"

enum { ROWS = 150, COLUMNS = 3, RANKS = 3 };

static const int64_t CUTS[RANKS + 1] = {0, 0, 40, ROWS};
static const char *const LABELS[] = {"a", "b", "c"};
static const char *const RUNS[] = {
    "auto:loss=logistic:holdout=0.3",
    "auto:loss=logistic:l1=cv:path-length=3:cv=2",
    "auto:loss=squared:se=robust",
    "auto:loss=huber:l2=0.1:standardize=true",
    "auto:loss=softmax:categorical=x2:class-weight=balanced",
    "gd:loss=poisson:epochs=3",
};

static double x[ROWS][COLUMNS], y[ROWS];
static int32_t codes[ROWS];

/* Sorted by class, with a gap and a level that only the last rank has. */
static int make_rows(void **state)
{
    tw_random random = {3};

    for (int i = 0; i < ROWS; i++) {
        y[i] = i >= ROWS / 2;
        codes[i] = 3 * i / ROWS;
        x[i][0] = y[i] + tw_random_normal(&random);
        x[i][1] = i == ROWS - 1 ? NAN : tw_random_normal(&random);
        x[i][2] = (double)tw_random_below(&random, i < CUTS[2] ? 2 : 3);
    }
    return 0;
}

typedef struct trial {
    const char *run;
    int64_t exchanges; /* that the link lasts for */
    tw_status status[RANKS];
    double objective[RANKS];
} trial;

static tw_status fit_rows(const char *run, const tw_communicator *link, int64_t begin, int64_t end,
                          double *objective)
{
    tw_options *all = NULL, *options = NULL;
    tw_data *data = NULL;
    tw_model *model = NULL;

    tw_options_new(&all, NULL);
    tw_options_set(all, "method", run, NULL);
    tw_options_for_run(all, 0, &options, NULL);
    tw_options_set_communicator(options, link);
    tw_data_from_dense(&(tw_dense){x[begin], .rows = end - begin, .columns = COLUMNS}, &data, NULL);
    if (strstr(run, "softmax"))
        tw_data_set_labels(data, codes + begin, LABELS, TW_COUNT(LABELS), NULL);
    else
        tw_data_set(data, TW_TARGET, y + begin);

    const tw_status status = tw_fit(data, options, &model, NULL);
    *objective = model ? tw_model_describe(model)->objective : NAN;
    tw_model_free(model);
    tw_data_free(data);
    tw_options_free(options);
    tw_options_free(all);
    return status;
}

typedef struct frail_link {
    const tw_communicator *link;
    int64_t left;
} frail_link;

static bool frail_allreduce(void *context, double *values, int64_t count)
{
    frail_link *frail = context;
    return frail->left-- > 0 && frail->link->allreduce(frail->link->context, values, count);
}

static bool frail_allgather(void *context, const void *own, int64_t size, void *all)
{
    frail_link *frail = context;
    return frail->left-- > 0 && frail->link->allgather(frail->link->context, own, size, all);
}

static void fit_share(void *context, const tw_communicator *link)
{
    trial *t = context;
    const int rank = link->rank;
    const tw_communicator frail = {rank, link->size, frail_allreduce, frail_allgather,
                                   .context = &(frail_link){link, t->exchanges}};
    t->status[rank] = fit_rows(t->run, &frail, CUTS[rank], CUTS[rank + 1], &t->objective[rank]);
}

static void ranks_reach_the_objective_of_one_process(void **state)
{
    for (int run = 0; run < TW_COUNT(RUNS); run++) {
        trial t = {RUNS[run], .exchanges = INT64_MAX};
        double alone = NAN;

        assert_ok(fit_rows(t.run, NULL, 0, ROWS, &alone));
        run_ranks(RANKS, fit_share, &t);
        for (int rank = 0; rank < RANKS; rank++) {
            assert_ok(t.status[rank]);
            assert_close(t.objective[rank], alone, 1e-10);
        }
    }
}

/* After a failure, sums hold one rank's part alone until the code next looks. */
static void a_link_that_breaks_anywhere_gives_an_error(void **state)
{
    for (int run = 0; run < TW_COUNT(RUNS); run++) {
        trial t = {RUNS[run], .exchanges = INT64_MAX};
        const int64_t needed = run_ranks(RANKS, fit_share, &t);

        for (t.exchanges = 0; t.exchanges < needed; t.exchanges += 1 + needed / 40) {
            run_ranks(RANKS, fit_share, &t);
            for (int rank = 0; rank < RANKS; rank++)
                assert_int_equal(t.status[rank], TW_ERROR_IO);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_reach_the_objective_of_one_process),
        cmocka_unit_test(a_link_that_breaks_anywhere_gives_an_error),
    };
    return cmocka_run_group_tests(tests, make_rows, NULL);
}
