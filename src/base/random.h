/* Seeded random numbers that are the same on every machine. */
#ifndef TW_BASE_RANDOM_H
#define TW_BASE_RANDOM_H

#include <stdint.h>

/* SplitMix64 (Steele, Lea and Flood, 2014). Any state is a good seed. */
typedef struct tw_random {
    uint64_t state;
} tw_random;

static inline uint64_t tw_random_bits(tw_random *random)
{
    uint64_t bits = random->state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

/* In [0, limit). The bias is at most limit / 2^64. */
static inline int64_t tw_random_below(tw_random *random, int64_t limit)
{
    return (int64_t)(((__uint128_t)tw_random_bits(random) * (uint64_t)limit) >> 64);
}

/* In [0, 1). */
static inline double tw_random_uniform(tw_random *random)
{
    return (double)(tw_random_bits(random) >> 11) * 0x1p-53;
}

double tw_random_normal(tw_random *random);
void tw_random_shuffle(tw_random *random, int64_t *items, int64_t count);

/* Where item `index` goes in a shuffle of `count` items that is never stored. */
int64_t tw_random_place(uint64_t seed, int64_t index, int64_t count);

#endif
