/* Objectives that are not a mean over rows: the caller's function, or an expression. */
#ifndef TW_OBJECTIVE_FUNCTION_H
#define TW_OBJECTIVE_FUNCTION_H

#include <thalweg/minimize.h>

#include "expr/expr.h"
#include "objective/objective.h"

/* Up to this many variables, a whole Hessian at each step is cheap. */
enum { TW_FEW_VARIABLES = 100 };

/* Both live in `arena`. */
tw_status tw_callback_objective(const tw_problem *problem, tw_arena *arena,
                                tw_objective **objective, tw_error *err);

/* Parameter j is the expression's name numbers[j]. The expression need not outlive the call. */
tw_status tw_expression_objective(tw_expr *expr, const int *numbers, tw_arena *arena,
                                  tw_objective **objective, tw_error *err);

#endif
