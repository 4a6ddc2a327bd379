/* The kind of preconditioner that is made for softmax. */
#ifndef TW_SOLVER_CONTRASTS_H
#define TW_SOLVER_CONTRASTS_H

#include "solver/preconditioner.h"

/* About how many of the rows go into each of its blocks. */
double tw_contrasts_share_of_rows(const tw_risk *risk);

tw_status tw_contrasts_refresh(tw_preconditioner *preconditioner, tw_error *err);
void tw_contrasts_solve(tw_preconditioner *preconditioner, double *vector);

#endif
