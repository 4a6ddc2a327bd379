#include "base/quantile.h"

#include <math.h>
#include <string.h>

#include "base/budget.h"
#include "base/random.h"

enum { LEAST_WORTH_SAMPLING = 2048, LARGEST_SAMPLE = 4096, BIN_BITS = 11, BINS = 1 << BIN_BITS };

typedef tw_weighted item;

/* Keeps the items on one side of the pivot, without a branch that could be mispredicted. */
static int64_t keep_side(item *items, int64_t count, double pivot, bool below)
{
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        const item next = items[i];
        items[kept] = next;
        kept += below ? next.value < pivot : next.value > pivot;
    }
    return kept;
}

static double least_above(const item *items, int64_t count, double pivot, double ceiling)
{
    for (int64_t i = 0; i < count; i++)
        if (items[i].value > pivot && items[i].value < ceiling)
            ceiling = items[i].value;
    return isinf(ceiling) ? pivot : ceiling;
}

static double select_weight(item *items, int64_t count, double wanted)
{
    tw_random random = {0};
    double ceiling = INFINITY; /* the least value discarded from above */
    double pivot = NAN;

    while (count > 0) {
        pivot = items[tw_random_below(&random, count)].value;
        double below = 0.0;
        double through = 0.0;
        for (int64_t i = 0; i < count; i++) {
            below += items[i].weight * (items[i].value < pivot);
            through += items[i].weight * (items[i].value <= pivot);
        }
        if (wanted == through)
            return 0.5 * pivot + 0.5 * least_above(items, count, pivot, ceiling);
        if (wanted > below && wanted < through)
            break;

        count = keep_side(items, count, pivot, wanted <= below);
        if (wanted <= below)
            ceiling = pivot;
        else
            wanted -= through;
    }
    return pivot;
}

/* Whole numbers in the order of the values. */
static uint64_t key_of(double value)
{
    uint64_t bits = 0;
    value += 0.0; /* -0 becomes 0 */
    memcpy(&bits, &value, sizeof bits);
    return bits >> 63 ? ~bits : bits | UINT64_C(1) << 63;
}

/* The first bin that reaches `wanted`, which becomes what is wanted of that bin. */
static uint64_t choose_bin(const double *bins, double *wanted)
{
    uint64_t chosen = 0;
    for (uint64_t b = 1; b < BINS && !(bins[chosen] > 0.0 && *wanted <= bins[chosen]); b++) {
        if (bins[b] > 0.0) {
            *wanted -= bins[chosen];
            chosen = b;
        }
    }
    return chosen;
}

/* Selects by ever finer histograms, since those add up across ranks: six rounds at most. */
static double select_across(tw_cluster *cluster, const tw_bracket *bracket, int64_t count,
                            double wanted)
{
    item *items = bracket->inside;
    uint64_t first = key_of(bracket->low);
    int shift = 64 - __builtin_clzll((key_of(bracket->high) - first) | 1);
    double ceiling = INFINITY;
    double weight = 0.0;

    while (shift > 0) {
        double bins[BINS] = {0};
        shift = (int)tw_max(shift - BIN_BITS, 0);
        for (int64_t i = 0; i < count; i++)
            bins[(key_of(items[i].value) - first) >> shift] += items[i].weight;
        tw_cluster_add(cluster, bins, BINS, NULL);

        const uint64_t chosen = choose_bin(bins, &wanted);
        int64_t kept = 0;
        for (int64_t i = 0; i < count; i++) {
            const uint64_t bin = (key_of(items[i].value) - first) >> shift;
            if (bin == chosen)
                items[kept++] = items[i];
            else if (bin > chosen && items[i].value < ceiling)
                ceiling = items[i].value;
        }
        count = kept;
        first += chosen << shift;
        weight = bins[chosen];
    }
    const double pivot = tw_cluster_max(cluster, count > 0 ? items[0].value : NAN);
    ceiling = wanted == weight ? tw_cluster_min(cluster, ceiling) : INFINITY;
    return isinf(ceiling) ? pivot : 0.5 * pivot + 0.5 * ceiling;
}

/* Narrows the bracket to where a sample puts the quantile, give or take three deviations. */
static void guess_bracket(const double *values, const double *weights, int64_t count, double share,
                          tw_bracket *bracket)
{
    const int64_t draws = tw_min(count / 16, LARGEST_SAMPLE);
    item *sample = bracket->inside;
    item *copy = sample + draws; /* selection spoils its input */
    tw_random random = {0};
    int64_t kept = 0;
    double total = 0.0;
    double squares = 0.0;

    for (int64_t i = 0; i < draws; i++) {
        tw_budget_pace_at(i);
        const int64_t row = tw_random_below(&random, count);
        const item drawn = {values[row], weights ? weights[row] : 1.0};
        if (isnan(drawn.value) || !(drawn.weight > 0.0))
            continue;
        sample[kept] = copy[kept] = drawn;
        kept++;
        total += drawn.weight;
        squares += drawn.weight * drawn.weight;
    }
    const double margin = 3.0 * sqrt(share * (1.0 - share) * squares);
    if (share * total - margin > 0.0)
        bracket->low = select_weight(sample, kept, share * total - margin);
    if (share * total + margin < total)
        bracket->high = select_weight(copy, kept, share * total + margin);
}

/* Leaves the weights outside the bracket as sums over all ranks. */
static void weigh(tw_cluster *cluster, const double *values, const double *weights, int64_t count,
                  tw_bracket *bracket)
{
    TW_PICK(tw_bracketing)->weigh(count, values, weights, bracket);

    double outside[] = {bracket->below, bracket->above};
    tw_cluster_add(cluster, outside, TW_COUNT(outside), &bracket->total);
    bracket->below = outside[0];
    bracket->above = outside[1];
}

tw_status tw_cluster_quantile(tw_cluster *cluster, const double *values, const double *weights,
                              int64_t count, double share, double *quantile, tw_error *err)
{
    tw_arena arena = {0};
    item *items = TW_NEW(&arena, item, count + 2);
    const tw_bracket everything = {.low = -INFINITY, .high = INFINITY, .inside = items};
    tw_bracket bracket = everything;

    TW_CHECK(tw_arena_check(&arena, err));
    if (count >= LEAST_WORTH_SAMPLING)
        guess_bracket(values, weights, count, share, &bracket);
    /* The quantile of all ranks lies between their own. */
    bracket.low = tw_cluster_min(cluster, bracket.low);
    bracket.high = tw_cluster_max(cluster, bracket.high);
    weigh(cluster, values, weights, count, &bracket);

    const double wanted = share * bracket.total;
    if ((bracket.below > 0.0 && wanted <= bracket.below) ||
        (bracket.above > 0.0 && wanted >= bracket.total - bracket.above)) {
        bracket = everything;
        weigh(cluster, values, weights, count, &bracket);
    }

    int64_t kept = bracket.inside_count;
    if (bracket.at_low > 0.0)
        items[kept++] = (item){bracket.low, bracket.at_low};
    if (bracket.at_high > 0.0 && bracket.high > bracket.low)
        items[kept++] = (item){bracket.high, bracket.at_high};
    *quantile = cluster ? select_across(cluster, &bracket, kept, wanted - bracket.below)
                        : select_weight(items, kept, wanted - bracket.below);
    tw_arena_free(&arena);
    return TW_OK;
}

tw_status tw_quantile(const double *values, const double *weights, int64_t count, double share,
                      double *quantile, tw_error *err)
{
    return tw_cluster_quantile(NULL, values, weights, count, share, quantile, err);
}
