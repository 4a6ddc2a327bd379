/* The Kronecker kind of preconditioner. */
#ifndef TW_SOLVER_KRONECKER_H
#define TW_SOLVER_KRONECKER_H

#include "solver/preconditioner.h"

tw_status tw_kronecker_refresh(tw_preconditioner *preconditioner, tw_sample sample, tw_error *err);
void tw_kronecker_solve(const tw_preconditioner *preconditioner, double *vector);

#endif
