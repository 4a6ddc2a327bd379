/* The exact optimum of a risk whose loss is piecewise linear. */
#ifndef TW_SOLVER_SCREENING_H
#define TW_SOLVER_SCREENING_H

#include "solver/interior.h"

/* Leaves the risk's scores undefined. */
tw_status tw_solve_kinked(tw_risk *risk, tw_kinked_result *result, tw_error *err);

/* Each column's root mean square, or 1 for an empty one: the most that such a loss can pull on it.
 */
void tw_column_sizes(const tw_risk *risk, double *sizes);

#endif
