#include "base/quantile.h"

#include <math.h>

#include "base/random.h"

enum { LEAST_WORTH_SAMPLING = 2048, LARGEST_SAMPLE = 4096 };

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

tw_status tw_quantile(const double *values, const double *weights, int64_t count, double share,
                      double *quantile, tw_error *err)
{
    tw_arena arena = {0};
    item *items = TW_NEW(&arena, item, count + 2);
    const tw_bracket everything = {.low = -INFINITY, .high = INFINITY, .inside = items};
    tw_bracket bracket = everything;

    TW_CHECK(tw_arena_check(&arena, err));
    if (count >= LEAST_WORTH_SAMPLING)
        guess_bracket(values, weights, count, share, &bracket);
    TW_PICK(tw_bracketing)->weigh(count, values, weights, &bracket);

    const double wanted = share * bracket.total;
    if ((bracket.below > 0.0 && wanted <= bracket.below) ||
        (bracket.above > 0.0 && wanted >= bracket.total - bracket.above)) {
        bracket = everything;
        TW_PICK(tw_bracketing)->weigh(count, values, weights, &bracket);
    }

    int64_t kept = bracket.inside_count;
    if (bracket.at_low > 0.0)
        items[kept++] = (item){bracket.low, bracket.at_low};
    if (bracket.at_high > 0.0 && bracket.high > bracket.low)
        items[kept++] = (item){bracket.high, bracket.at_high};
    *quantile = select_weight(items, kept, wanted - bracket.below);
    tw_arena_free(&arena);
    return TW_OK;
}
