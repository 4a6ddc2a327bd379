/* A sample brackets the median, so that one pass leaves few numbers to select from. */
#include <math.h>

#include "base/memory.h"
#include "base/random.h"
#include "prepare/scan.h"

enum { LEAST_WORTH_SAMPLING = 2048, LARGEST_SAMPLE = 4096 };

/* Moves the items below `pivot`, and those equal if asked, to the front. It has no branch to miss.
 */
static int64_t partition(tw_weighted *items, int64_t count, double pivot, bool or_equal,
                         double *weight)
{
    const double limit = or_equal ? nextafter(pivot, INFINITY) : pivot;
    int64_t front = 0;
    for (int64_t i = 0; i < count; i++) {
        const tw_weighted item = items[i];
        items[i] = items[front];
        items[front] = item;
        front += item.value < limit;
    }
    double sum = 0.0;
    for (int64_t i = 0; i < front; i++)
        sum += items[i].weight;
    *weight = sum;
    return front;
}

/* The value at which the weight, in ascending order, reaches `rank`; midway if it falls between. */
static double select_rank(tw_weighted *items, int64_t count, double rank)
{
    tw_random random = {0};
    double above = NAN; /* the least value that was set aside as too large */
    double found = NAN;

    while (count > 0) {
        const double pivot = items[tw_random_below(&random, count)].value;
        double smaller = 0.0;
        int64_t passed = partition(items, count, pivot, false, &smaller);
        if (passed > 0 && smaller >= rank) {
            count = passed;
            above = pivot;
            continue;
        }
        double equal = 0.0;
        passed += partition(items + passed, count - passed, pivot, true, &equal);
        items += passed;
        count -= passed;
        rank -= smaller + equal;
        found = pivot;
        if (rank <= 0.0)
            break;
    }
    if (rank != 0.0)
        return found;
    for (int64_t i = 0; i < count; i++)
        above = fmin(above, items[i].value);
    return isnan(above) ? found : 0.5 * found + 0.5 * above;
}

static void guess_bracket(int64_t size, const double *values, const double *weight,
                          tw_bracket *bracket)
{
    tw_random random = {0};
    tw_weighted *sample = bracket->inside;
    int64_t count = 0;
    double total = 0.0;
    double squares = 0.0;

    for (int64_t draws = tw_min(size / 16, LARGEST_SAMPLE); draws > 0; draws--) {
        const int64_t row = tw_random_below(&random, size);
        const tw_weighted item = {values[row], weight ? weight[row] : 1.0};
        if (isnan(item.value) || item.weight == 0.0)
            continue;
        sample[count++] = item;
        total += item.weight;
        squares += item.weight * item.weight;
    }
    const double three_deviations = 1.5 * sqrt(squares);
    if (three_deviations < 0.5 * total) {
        bracket->low = select_rank(sample, count, 0.5 * total - three_deviations);
        bracket->high = select_rank(sample, count, 0.5 * total + three_deviations);
    }
}

double tw_median(int64_t size, const double *values, const double *weight, tw_weighted *scratch)
{
    const tw_bracket everything = {.low = -INFINITY, .high = INFINITY, .inside = scratch};
    tw_bracket bracket = everything;

    if (size >= LEAST_WORTH_SAMPLING)
        guess_bracket(size, values, weight, &bracket);
    TW_PICK(tw_scan)->bracket(size, values, weight, &bracket);

    const double half = 0.5 * bracket.total;
    if (half == 0.0)
        return NAN;
    if (bracket.below_low >= half || bracket.through_high <= half) {
        bracket = everything;
        TW_PICK(tw_scan)->bracket(size, values, weight, &bracket);
    }

    /* The ends were only weighed, since a column of few values is mostly ties. */
    int64_t count = bracket.inside_count;
    double at_high = bracket.through_high - bracket.through_low;
    for (int64_t i = 0; i < count; i++)
        at_high -= scratch[i].weight;
    if (bracket.through_low > bracket.below_low)
        scratch[count++] = (tw_weighted){bracket.low, bracket.through_low - bracket.below_low};
    if (at_high > 0.0 && isfinite(bracket.high))
        scratch[count++] = (tw_weighted){bracket.high, at_high};
    return select_rank(scratch, count, half - bracket.below_low);
}
