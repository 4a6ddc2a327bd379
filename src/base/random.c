#include "base/random.h"

#include <math.h>

/* Box and Muller's transform. */
double tw_random_normal(tw_random *random)
{
    const double radius = sqrt(-2.0 * log(1.0 - tw_random_uniform(random)));
    return radius * cos(2.0 * M_PI * tw_random_uniform(random));
}

void tw_random_shuffle(tw_random *random, int64_t *items, int64_t count)
{
    for (int64_t i = count - 1; i > 0; i--) {
        const int64_t other = tw_random_below(random, i + 1);
        const int64_t item = items[i];
        items[i] = items[other];
        items[other] = item;
    }
}
