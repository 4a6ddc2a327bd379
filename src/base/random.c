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

/* A Feistel network permutes the next power of two, and is applied until it lands inside. */
int64_t tw_random_place(uint64_t seed, int64_t index, int64_t count)
{
    enum { ROUNDS = 6, LEAST_BITS = 6 }; /* narrower halves would mix unevenly */
    const int bits = 64 - __builtin_clzll((uint64_t)(count - 1) | 1U << (LEAST_BITS - 1));
    const uint64_t key = tw_random_bits(&(tw_random){seed});
    uint64_t place = (uint64_t)index;

    do {
        int low_bits = bits / 2;
        for (uint64_t round = 0; round < ROUNDS; round++) {
            const int high_bits = bits - low_bits;
            const uint64_t low = place & ((UINT64_C(1) << low_bits) - 1);
            const uint64_t mask = tw_random_bits(&(tw_random){key + low * ROUNDS + round});
            place = low << high_bits | ((place >> low_bits) ^ (mask >> (64 - high_bits)));
            low_bits = high_bits;
        }
    } while (place >= (uint64_t)count);
    return (int64_t)place;
}
