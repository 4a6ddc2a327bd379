#include "base/quantile.h"

#include <math.h>

#include "base/random.h"

typedef struct item {
    double value, weight;
} item;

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

tw_status tw_quantile(const double *values, const double *weights, int64_t count, double share,
                      double *quantile, tw_error *err)
{
    tw_arena arena = {0};
    item *items = TW_NEW(&arena, item, count);
    int64_t kept = 0;
    double total = 0.0;

    TW_CHECK(tw_arena_check(&arena, err));
    for (int64_t i = 0; i < count; i++) {
        items[kept] = (item){values[i], weights ? weights[i] : 1.0};
        total += items[kept].weight;
        kept += items[kept].weight > 0.0;
    }
    *quantile = select_weight(items, kept, share * total);
    tw_arena_free(&arena);
    return TW_OK;
}
