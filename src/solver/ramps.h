/*
 * The interior-point method's work on each term. Every kinked term is a linear function plus a
 * ramp, weight * max(0, r). With r = above - below and the ramp's slope t in [0, 1], the central
 * path has above (1 - t) = below t = barrier.
 */
#ifndef TW_SOLVER_RAMPS_H
#define TW_SOLVER_RAMPS_H

#include <stdint.h>

#include "base/isa.h"

/* Arrays of `count`, which is a whole number of vectors: the padding has no weight. */
typedef struct tw_ramps {
    int64_t count;
    double *weight, *r;
    double *t, *rest; /* rest = 1 - t, kept apart so that it stays exact near 0 */
    double *above, *below;

    double *give; /* how far t moves for a unit of r */
    double *pull; /* what moves t while r stays */
    double *r_step, *t_step, *above_step, *below_step;
    double *above_goal, *below_goal; /* what the two products should become */
    double *out;
} tw_ramps;

/* How much of a step the slopes, and the parameters, can take before they leave their ranges. */
typedef struct tw_reach {
    double slopes, parameters;
} tw_reach;

typedef struct tw_ramp_kernels {
    /* Puts every term on the central path. */
    void (*centre)(const tw_ramps *ramps, double barrier);

    /* Sets `give`, and `out` to the Gram weights. */
    void (*linearise)(const tw_ramps *ramps);

    /* Sets the goals, with `trust` of Mehrotra's correction for the last steps, and `out` to the
     * multipliers. */
    void (*aim)(const tw_ramps *ramps, double barrier, double trust);

    /* Derives the other steps from `r_step`. */
    tw_reach (*follow)(const tw_ramps *ramps);

    /* The weighted sum of the two products after that much of the step, which it takes if asked. */
    double (*advance)(const tw_ramps *ramps, tw_reach reach, bool take);
} tw_ramp_kernels;

TW_DECLARE_VARIANTS(const tw_ramp_kernels, tw_ramp_work);

#endif
