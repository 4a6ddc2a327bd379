/*
 * Plain descent one row at a time, straight from the caller's rows. L2 shrinks all coefficients
 * alike, so they are stored as if it had not, and a step costs only the row's own entries.
 */
#ifndef TW_SOLVER_SINGLE_ROWS_H
#define TW_SOLVER_SINGLE_ROWS_H

#include "objective/risk.h"
#include "solver/updater.h"

typedef struct tw_single_rows {
    const tw_risk *risk; /* NULL where this way of stepping does not apply */
    tw_updater *updater;
    double per_weight; /* one over the mean weight */
    double l2, intercept_l2;
    double shrinkage; /* the coefficients are this times what is stored */
} tw_single_rows;

void tw_single_rows_init(tw_single_rows *steps, const tw_risk *risk, tw_updater *updater,
                         double per_weight);

/* Makes an update from each of these rows in turn. */
typedef void tw_single_rows_kernel(tw_single_rows *steps, const int64_t *rows, int64_t count);
TW_DECLARE_VARIANTS(tw_single_rows_kernel, tw_single_rows_step);

/* Call it before reading the weights. */
void tw_single_rows_settle(tw_single_rows *steps);

#endif
