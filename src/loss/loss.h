/* A loss: from a score and a label to a value, a slope and a curvature. */
#ifndef TW_LOSS_LOSS_H
#define TW_LOSS_LOSS_H

#include "base/isa.h"
#include "base/options.h"

typedef struct tw_loss tw_loss;

typedef enum tw_link {
    TW_LINK_IDENTITY,
    TW_LINK_LOGIT,
    TW_LINK_LOG,
    TW_LINK_SOFTMAX,
    TW_LINK_MARGIN /* the sign of the score is the class; there is no probability */
} tw_link;

enum {
    TW_LOSS_SMOOTH = 1, /* the slope is continuous */
    TW_LOSS_CONVEX = 2,
    TW_LOSS_QUADRATIC = 4,
    TW_LOSS_LIKELIHOOD = 8, /* a GLM family: the best constant predicts the mean */
    TW_LOSS_DISPERSED = 16, /* and its dispersion is estimated */
    TW_LOSS_SERIAL = 32     /* only the fitting thread may evaluate it */
};

/* Arrays over outputs and rows are indexed [k * stride + i]. */
typedef struct tw_loss_tile {
    int64_t count; /* at most TW_MOST_TILE_ROWS */
    const double *y;
    const double *weight; /* NULL for ones */

    double *score; /* padded to whole vectors; replaced by weight times slope */
    int64_t stride;

    /* Weight times curvature, not padded; NULL if unwanted. Softmax stores its probabilities. */
    double *curvature;
    int64_t curvature_stride;

    double *scratch; /* the loss's `scratch_size` doubles, this thread's own */
} tw_loss_tile;

/* loss(z) = the most, over a from `least` to `most`, of a (z - knot) - softness a^2 / 2. */
typedef struct tw_kink {
    double knot, least, most, softness;
} tw_kink;

typedef struct tw_loss_derivatives {
    double slope, curvature;
} tw_loss_derivatives;

/* Any function but `evaluate` may be NULL, where it does not apply. */
typedef struct tw_loss_type {
    const char *name;
    unsigned traits;
    tw_link link;
    double most_curvature; /* 0 where there is no bound */

    /* Returns the weighted sum of the values. */
    double (*evaluate)(const tw_loss *loss, const tw_loss_tile *tile);

    /* For loops over single rows. */
    tw_loss_derivatives (*derivatives)(const tw_loss *loss, double z, double y);

    /* Why `y` is outside the domain ("is negative"), or NULL. */
    const char *(*refuse)(const tw_loss *loss, double y);

    /* The least loss that any score can have for `y`. NULL means 0. */
    double (*floor)(const tw_loss *loss, double y);

    /* +1 or -1 if the loss falls for ever as the score goes that way; else 0. */
    int (*escape)(const tw_loss *loss, double y);

    /* The dual form of a piecewise linear or quadratic loss. */
    tw_kink (*kink)(const tw_loss *loss, double y);

    /* The convex conjugate: the most, over z, of slope z - loss(z). */
    double (*conjugate)(const tw_loss *loss, double slope, double y);

    /* Whether an evaluation failed, for a loss that calls the user's code. */
    tw_status (*check)(const tw_loss *loss, tw_error *err);
} tw_loss_type;

struct tw_loss {
    const tw_loss_type *type;
    double parameter; /* delta, the quantile or the power; NaN if there is none, or none yet */
    int64_t outputs;
    void *state; /* of a loss that is not built in */
    int64_t scratch_size;
};

/* The built-in loss of that name, or NULL. */
const tw_loss_type *tw_loss_find(const char *name);

/* The built-in losses in turn, then NULL. */
const tw_loss_type *tw_loss_at(int index);

static inline bool tw_loss_is(const tw_loss *loss, unsigned traits)
{
    return (loss->type->traits & traits) == traits;
}

/* The conjugate of any built-in loss with one output, for a slope that the loss can have. */
double tw_loss_conjugate(const tw_loss *loss, double slope, double y);

/* Turns one row's `outputs` scores into a mean or probabilities, in place. */
void tw_link_response(tw_link link, int64_t outputs, double *scores);

#endif
