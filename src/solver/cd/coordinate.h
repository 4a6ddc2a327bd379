/* One parameter's penalty: a kink at zero, a ridge and two walls. */
#ifndef TW_SOLVER_CD_COORDINATE_H
#define TW_SOLVER_CD_COORDINATE_H

#include <math.h>

#include "matrix/columns.h"

typedef struct tw_coordinate {
    int64_t parameter, output;
    const tw_column *column; /* NULL where the solver works on the whole matrix */
    double l1, l2, lower, upper;

    double start, start_slope; /* where the quadratic model was made; slopes include L2 */
    double point;
    double diagonal; /* of the model's Hessian, ridge included */

    /* The piece that `point` may move in, where the L1 term is linear with the slope `tilt`. */
    double low, high, tilt;
} tw_coordinate;

static inline double tw_clamp(double value, double low, double high)
{
    return value < low ? low : value > high ? high : value;
}

static inline double tw_coordinate_penalty(const tw_coordinate *c, double w)
{
    return c->l1 * fabs(w) + 0.5 * c->l2 * w * w;
}

/* Minus the shortest subgradient at `point`: how hard, and which way, it is pulled. */
static inline double tw_coordinate_pull(const tw_coordinate *c, double slope)
{
    const double up = -slope - (c->point >= 0.0 ? c->l1 : -c->l1);
    const double down = -slope - (c->point > 0.0 ? c->l1 : -c->l1);
    return up > 0.0 && c->point < c->upper ? up : down < 0.0 && c->point > c->lower ? down : 0.0;
}

/* Whether it is at neither a kink nor a wall. The loose coordinates make up the face. */
static inline bool tw_coordinate_is_loose(const tw_coordinate *c)
{
    return c->point > c->lower && c->point < c->upper && (c->point != 0.0 || c->l1 == 0.0);
}

/* Sets the piece that `point` is in or, from the kink, that `pull` leads into. */
static inline void tw_coordinate_choose_piece(tw_coordinate *c, double pull)
{
    const bool positive = (c->point != 0.0 ? c->point : pull) > 0.0;
    c->tilt = positive ? c->l1 : -c->l1;
    c->low = positive && c->l1 > 0.0 && c->lower < 0.0 ? 0.0 : c->lower;
    c->high = !positive && c->l1 > 0.0 && c->upper > 0.0 ? 0.0 : c->upper;
}

/* What a sweep of coordinate descent did. */
typedef struct tw_sweep {
    double movement; /* the sum of curvature x step^2 */
    int64_t changes; /* coordinates that joined or left the face, or changed sign */
} tw_sweep;

/* Moves `point` to the minimum of a parabola plus the penalty, and returns the step. */
static inline double tw_coordinate_descend(tw_coordinate *c, double slope, double curvature,
                                           double noise, tw_sweep *sweep)
{
    if (!(fabs(tw_coordinate_pull(c, slope)) > noise))
        return 0.0;

    const double from = c->point;
    const bool was_loose = tw_coordinate_is_loose(c);
    const double if_positive = from - (slope + c->l1) / curvature;
    const double if_negative = from - (slope - c->l1) / curvature;
    c->point = tw_clamp(tw_clamp(0.0, if_positive, if_negative), c->lower, c->upper);

    sweep->movement += curvature * (c->point - from) * (c->point - from);
    sweep->changes += was_loose != tw_coordinate_is_loose(c) || c->l1 * from * c->point < 0.0;
    return c->point - from;
}

#endif
