/* Which rows a walk over a matrix visits, and in what pieces. */
#ifndef TW_MATRIX_TILES_H
#define TW_MATRIX_TILES_H

#include "base/budget.h"
#include "base/random.h"
#include "base/threads.h"
#include "matrix/matrix.h"

/*
 * One short run of rows, chosen at random, from each stretch of `every` runs. Nothing is copied,
 * and sorted rows are covered evenly. {0} means all rows.
 */
typedef struct tw_sample {
    int64_t every;
    uint64_t seed;
} tw_sample;

/* No tile of a long matrix is shorter, so every walk over a sample sees the same rows. */
enum { TW_SAMPLE_RUN = 24 };

/* What a sum over the sample is multiplied by to estimate the sum over all rows. */
static inline double tw_sample_factor(tw_sample sample)
{
    return (double)tw_max(sample.every, 1);
}

/* tw_parallel for a walk. Reading ahead of each run of a thin sample would fetch a whole spill. */
static inline void tw_parallel_walk(tw_sample sample, int parts, tw_task task, void *context)
{
    const bool thin = sample.every > TW_SPILL_GRAIN / TW_SAMPLE_RUN / (int64_t)sizeof(double);

    if (thin)
        tw_spills_expect(true);
    tw_parallel(parts, task, context);
    if (thin)
        tw_spills_expect(false);
}

typedef struct tw_tiles {
    int64_t rows, tile_rows;
    tw_sample sample;
    tw_range share; /* the numbers of this part's tiles */
} tw_tiles;

static inline tw_tiles tw_tiles_of(int64_t rows, int64_t tile_rows, tw_sample sample, int part,
                                   int parts)
{
    if (sample.every > 1)
        tile_rows = tw_min(tile_rows, TW_SAMPLE_RUN);
    const int64_t stretch = tile_rows * tw_max(sample.every, 1);
    return (tw_tiles){rows, tile_rows, sample,
                      tw_share((rows + stretch - 1) / stretch, 1, part, parts)};
}

/* May be empty, at the end of the matrix. */
static inline tw_range tw_tile_at(const tw_tiles *tiles, int64_t number)
{
    tw_budget_pace();
    if (tiles->sample.every > 1) {
        tw_random random = {tiles->sample.seed * 0x100000001b3U + (uint64_t)number};
        number = number * tiles->sample.every + tw_random_below(&random, tiles->sample.every);
    }
    return (tw_range){tw_min(number * tiles->tile_rows, tiles->rows),
                      tw_min((number + 1) * tiles->tile_rows, tiles->rows)};
}

#endif
