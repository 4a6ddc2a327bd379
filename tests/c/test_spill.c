/* Spills under the sanitizers, with a budget far below what --memory accepts. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <thalweg/thalweg.h>

#include "base/budget.h"
#include "base/ceiling.h"
#include "base/random.h"
#include "base/text.h"
#include "check.h"

enum { ROWS = 4200, COLUMNS = 150, ROW_ENTRIES = 5, SLIGHT_MEMORY = 1 << 17 };

static const char *const LABELS[] = {"a", "b", "c"};

static double values[ROWS * ROW_ENTRIES], chances[ROWS], counts[ROWS], amounts[ROWS];
static int32_t indices[ROWS * ROW_ENTRIES], starts[ROWS + 1], classes[ROWS];

static int make_rows(void **state)
{
    enum { BAND = COLUMNS / ROW_ENTRIES };
    tw_random random = {5};

    for (int i = 0, at = 0; i < ROWS; starts[++i] = at) {
        double score = 0.5 * tw_random_normal(&random);
        for (int band = 0; band < ROW_ENTRIES; band++, at++) {
            indices[at] = band * BAND + (int32_t)tw_random_below(&random, BAND);
            values[at] = tw_random_uniform(&random);
            score += sin(indices[at]) * values[at];
        }
        chances[i] = score > 0.0;
        amounts[i] = exp(score);
        counts[i] = floor(amounts[i]);
        classes[i] = (score > -0.4) + (score > 0.4);
    }
    return 0;
}

static tw_model *fit(const char *run, const double *y, int64_t memory)
{
    const tw_sparse x = {.rows = ROWS,
                         .columns = COLUMNS,
                         .values = values,
                         .indices = indices,
                         .starts = starts,
                         .index_type = TW_INT32};
    tw_options *all = NULL, *options = NULL;
    tw_data *data = NULL;
    tw_model *model = NULL;

    assert_ok(tw_options_new(&all, &err));
    assert_ok(tw_options_set(all, "method", run, &err));
    assert_ok(tw_options_for_run(all, 0, &options, &err));
    options->memory = memory;
    assert_ok(tw_data_from_sparse(&x, &data, &err));
    if (y)
        tw_data_set(data, TW_TARGET, y);
    else
        assert_ok(tw_data_set_labels(data, classes, LABELS, TW_COUNT(LABELS), &err));
    assert_ok(tw_fit(data, options, &model, &err));
    tw_data_free(data);
    tw_options_free(options);
    tw_options_free(all);
    return model;
}

/* Neither the vectors over the rows nor a Hessian fit, so all goes by passes. */
static void every_smooth_loss_reaches_the_optimum_that_it_does_in_memory(void **state)
{
    static const struct {
        const char *loss;
        const double *y;
    } CASES[] = {{"squared", amounts}, {"huber", amounts},         {"logistic", chances},
                 {"softmax", NULL},    {"poisson", counts},        {"gamma", amounts},
                 {"tweedie", counts},  {"squared-hinge", chances}, {"(y-pred)^4", chances}};
    static const char *const PENALTIES[] = {"l2=1e-3", "l1=2e-3", "l1=1e-3:l2=1e-3:lower=-0.2"};

    for (int at = 0; at < TW_COUNT(CASES) * TW_COUNT(PENALTIES); at++) {
        char run[128];
        const int c = at / TW_COUNT(PENALTIES);
        tw_format(run, sizeof run, "auto:loss=%s:%s", CASES[c].loss,
                  PENALTIES[at % TW_COUNT(PENALTIES)]);
        tw_model *whole = fit(run, CASES[c].y, -1), *spilled = fit(run, CASES[c].y, SLIGHT_MEMORY);
        const tw_model_info *want = tw_model_describe(whole), *got = tw_model_describe(spilled);

        assert_int_equal(got->outcome, TW_CONVERGED);
        assert_true(got->evaluations > want->evaluations);
        for (int64_t j = 0; j < want->outputs * COLUMNS; j++)
            assert_close(got->coef[j], want->coef[j], 1e-6);
        tw_model_free(whole);
        tw_model_free(spilled);
    }
    assert_false(tw_spills_exist());
}

static void a_path_by_passes_chooses_the_same_penalty(void **state)
{
    const char *run = "auto:loss=logistic:l1=cv:path-length=4:cv=2";
    tw_model *whole = fit(run, chances, -1), *spilled = fit(run, chances, SLIGHT_MEMORY);

    assert_close(tw_model_describe(spilled)->l1, tw_model_describe(whole)->l1, 1e-12);
    assert_close(tw_model_describe(spilled)->objective, tw_model_describe(whole)->objective, 1e-10);
    tw_model_free(whole);
    tw_model_free(spilled);
}

static void a_buffer_keeps_its_bytes_as_it_moves_to_disk_and_is_evicted(void **state)
{
    enum { COUNT = 100000 };
    tw_budget budget;
    tw_buffer buffer = {0};

    tw_budget_enter(&budget, &(tw_options){.memory = SLIGHT_MEMORY});
    for (int64_t i = 0; i < COUNT; i++)
        tw_buffer_append(&buffer, &i, sizeof i);
    assert_true(tw_is_spilled(buffer.bytes));
    tw_spills_evict();
    for (int64_t i = 0; i < COUNT; i++)
        assert_int_equal(((const int64_t *)buffer.bytes)[i], i);
    tw_buffer_free(&buffer);
    assert_int_equal(tw_budget_room(), SLIGHT_MEMORY / 4 * 3);
    assert_ok(tw_budget_leave(&budget, TW_OK, &err));
}

typedef struct tree {
    char root[32], paths[16][96];
    int count;
} tree;

/* Makes a file, or a folder if there is no text. */
static const char *add(tree *files, const char *name, const char *text)
{
    char *path = files->paths[files->count++];
    tw_format(path, sizeof files->paths[0], "%s/%s", files->root, name);
    FILE *file = text ? fopen(path, "w") : NULL;
    assert_true(file ? fputs(text, file) >= 0 && fclose(file) == 0 : mkdir(path, 0700) == 0);
    return path;
}

static void the_least_limit_of_a_group_and_its_ancestors_counts(void **state)
{
    tree files = {.root = "/tmp/thalweg-XXXXXX"};

    assert_non_null(mkdtemp(files.root));
    add(&files, "a", NULL);
    add(&files, "a/b", NULL);
    add(&files, "a/memory.max", "5000\n");
    add(&files, "a/b/memory.max", "max\n");
    add(&files, "a/b/memory.high", "7000\n");
    add(&files, "memory", NULL);
    add(&files, "memory/memory.limit_in_bytes", "3000\n");
    assert_int_equal(tw_cgroup_limit(add(&files, "new", "0::/a/b\n"), files.root), 5000);
    assert_int_equal(
        tw_cgroup_limit(add(&files, "old", "5:cpu:/a\n4:memory:/not/mounted\n"), files.root), 3000);
    assert_int_equal(tw_cgroup_limit(add(&files, "none", "0::/\n"), files.root), INT64_MAX);
    while (files.count > 0)
        remove(files.paths[--files.count]);
    remove(files.root);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_smooth_loss_reaches_the_optimum_that_it_does_in_memory),
        cmocka_unit_test(a_path_by_passes_chooses_the_same_penalty),
        cmocka_unit_test(a_buffer_keeps_its_bytes_as_it_moves_to_disk_and_is_evicted),
        cmocka_unit_test(the_least_limit_of_a_group_and_its_ancestors_counts),
    };
    return cmocka_run_group_tests(tests, make_rows, NULL);
}
