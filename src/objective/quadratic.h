/*
 * A least-squares risk without its rows. If R is the triangle of a QR factorisation of [X y], the
 * risk at w is |R (w, -1)|^2, so a step costs the same for a million rows as for ten.
 */
#ifndef TW_OBJECTIVE_QUADRATIC_H
#define TW_OBJECTIVE_QUADRATIC_H

#include "objective/risk.h"

typedef struct tw_quadratic {
    tw_objective objective; /* its parameters and gradient must be padded to whole vectors */
    int64_t stride;
    double *rows;    /* size x stride: R without its last row and column */
    double *targets; /* R's last column */
    double least;    /* what no parameters explain */
} tw_quadratic;

/* Takes on the risk's parameters and penalty. It lives in `arena`. */
tw_status tw_quadratic_init(tw_quadratic *quadratic, const tw_risk *risk, tw_arena *arena,
                            tw_error *err);

/* Fills the size x size Hessian, L2 included. */
void tw_quadratic_hessian(const tw_quadratic *quadratic, double *hessian);

TW_DECLARE_VARIANTS(const tw_objective_type, tw_quadratic_type);

#endif
