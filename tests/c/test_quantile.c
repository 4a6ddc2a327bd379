#include <math.h>
#include <stdlib.h>

#include "base/quantile.h"
#include "base/random.h"
#include "check.h"

enum { MOST = 9000, HEAVIEST = 3 };

static int compare(const void *left, const void *right)
{
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Repeats each value as often as it weighs, and sorts. */
static double by_sorting(const double *values, const double *weights, int count, double share)
{
    static double repeated[MOST * HEAVIEST];
    int size = 0;
    for (int i = 0; i < count; i++)
        for (int copies = weights ? (int)weights[i] : 1; copies > 0 && !isnan(values[i]); copies--)
            repeated[size++] = values[i];
    if (size == 0)
        return NAN;
    qsort(repeated, (size_t)size, sizeof *repeated, compare);
    const double rank = share * size;
    const int last = (int)ceil(rank) - 1;
    return rank == last + 1 ? 0.5 * repeated[last] + 0.5 * repeated[last + 1] : repeated[last];
}

static double draw(tw_random *random, int shape, int i)
{
    const double shapes[] = {
        tw_random_normal(random),
        (double)tw_random_below(random, 2),
        i,
        tw_random_below(random, 3) ? NAN : tw_random_uniform(random),
        i % 2,
    };
    return shapes[shape];
}

static void matches_sorting_for_every_instruction_set(void **state)
{
    static const int COUNTS[] = {1, 2, 7, 100, 2048, MOST};
    static const double SHARES[] = {0.5, 0.25, 0.001953125, 0.998046875};
    static double values[MOST], weights[MOST];
    tw_random random = {1};

    for (int trial = 0; trial < 240; trial++) {
        const int count = COUNTS[trial % 6];
        const double share = SHARES[tw_random_below(&random, 4)];
        const double *weighted = trial / 30 % 2 ? weights : NULL;
        for (int i = 0; i < count; i++) {
            values[i] = draw(&random, trial / 6 % 5, i);
            weights[i] = (double)tw_random_below(&random, HEAVIEST + 1);
        }
        const double expected = by_sorting(values, weighted, count, share);
        for (int isa = 0; isa < TW_ISA_COUNT && tw_isa_select(isa); isa++) {
            double found = 0.0;
            assert_ok(tw_quantile(values, weighted, count, share, &found, &err));
            assert_true(found == expected || (isnan(found) && isnan(expected)));
        }
    }
}

static void finds_a_heavy_row_that_the_sample_misses(void **state)
{
    static double values[MOST], weights[MOST];
    for (int i = 0; i < MOST; i++) {
        values[i] = i;
        weights[i] = i == 17 ? 1e6 : 1.0;
    }
    double median = 0.0;
    assert_ok(tw_quantile(values, weights, MOST, 0.5, &median, &err));
    assert_true(median == 17.0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matches_sorting_for_every_instruction_set),
        cmocka_unit_test(finds_a_heavy_row_that_the_sample_misses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
