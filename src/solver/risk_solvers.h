/* The solvers that need their objective to be a tw_risk, with its rows kept. */
#ifndef TW_SOLVER_RISK_SOLVERS_H
#define TW_SOLVER_RISK_SOLVERS_H

#include "matrix/triangle.h"
#include "solver/solver.h"

/* For a smooth loss and penalty. */
extern const tw_solver tw_exact_solver;     /* least squares in closed form */
extern const tw_solver tw_newton_solver;    /* the whole Hessian at each step */
extern const tw_solver tw_sketched_solver;  /* L-BFGS on top of a sample's Hessian */
extern const tw_solver tw_newton_cg_solver; /* Hessian-vector products alone */

/* For a smooth loss under any penalty: proximal Newton, with coordinate descent on working sets. */
extern const tw_solver tw_cd_solver;

/* For a built-in loss with one output: any penalty if it has a kink, and a ridge if it is smooth.
 */
extern const tw_solver tw_dual_solver;

/* For a built-in loss with a kink, under any penalty. */
extern const tw_solver tw_interior_point_solver;

/* The Hessian that a run of the exact solver factored. It lives in the run's arena. */
const tw_triangle *tw_exact_factor(const tw_run *run);

#endif
